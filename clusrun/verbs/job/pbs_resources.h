/* The lists that follow `#PBS -l`, in the spellings of Torque and of PBS Professional. */
#ifndef VERBS_JOB_PBS_RESOURCES_H
#define VERBS_JOB_PBS_RESOURCES_H

#include "clusrun/verbs/job/jobfile.h"

/* A plain value: set `file` and `path`, and `line` before each list. */
struct pbs_resources {
    struct jobfile *file;
    const char *path;
    unsigned line;

    const char *size_keyword; /* the one that made the file's demands */
    unsigned size_line;
    bool scatters;
};

bool pbs_resources_read(struct pbs_resources *resources, const char *list, struct error *err);

#endif
