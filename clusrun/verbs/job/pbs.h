/* The reader of a script whose opening comments hold qsub's options. */
#ifndef VERBS_JOB_PBS_H
#define VERBS_JOB_PBS_H

#include "clusrun/verbs/job/jobfile.h"

bool pbs_read(struct jobfile *file, const char *data, size_t size, struct error *err);

/* What the lists after `#PBS -l` have said so far. Set `file`, and `line` before each list. */
struct pbs_resources {
    struct jobfile *file;
    unsigned line;

    const char *size_keyword; /* the one that made the file's demands */
    unsigned size_line;
    bool scatters;
};

bool pbs_resources_read(struct pbs_resources *resources, const char *list, struct error *err);

#endif
