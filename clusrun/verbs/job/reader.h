/* The two readers, and the steps that they share. */
#ifndef VERBS_JOB_READER_H
#define VERBS_JOB_READER_H

#include "clusrun/verbs/job/jobfile.h"

bool pbs_read(struct jobfile *file, const char *path, const char *data, size_t size,
              struct error *err);
bool jsdl_read(struct jobfile *file, const char *path, const char *data, size_t size,
               struct error *err);

/* Adds `count` pieces with a process a slot. The result is valid until the next is added. */
struct demand *jobfile_demand(struct jobfile *file, uint64_t count, uint64_t slots);
void jobfile_drop_demands(struct jobfile *file);

/* `value` is NULL for one that is to be taken from here. */
bool jobfile_set_variable(struct jobfile *file, const char *name, const char *value,
                          struct error *err);

/* Adds the notice "PATH:LINE: not acted on: WHAT". */
void jobfile_pass_over(struct jobfile *file, const char *path, unsigned line, const char *format,
                       ...) __attribute__((format(printf, 4, 5)));

#endif
