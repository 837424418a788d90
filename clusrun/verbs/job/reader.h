/* What the JSDL reader and the PBS reader share to fill in a job file. */
#ifndef VERBS_JOB_READER_H
#define VERBS_JOB_READER_H

#include "clusrun/verbs/job/jobfile.h"

enum {
    LONGEST_WALL_TIME = 10 * 365 * 24 * 3600 /* seconds */
};

/* Adds `count` pieces with one process for each slot. The result is valid until the next call. */
struct demand *jobfile_demand(struct jobfile *file, uint64_t count, uint64_t slots);
void jobfile_drop_demands(struct jobfile *file);

/* `value` is NULL for a variable that gets its value from our own environment. */
bool jobfile_set_variable(struct jobfile *file, const char *name, const char *value,
                          struct error *err);

/* Adds the notice "PATH:LINE: not acted on: WHAT". */
void jobfile_ignore(struct jobfile *file, unsigned line, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

#endif
