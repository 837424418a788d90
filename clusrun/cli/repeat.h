/* A run under --every: all its rounds go into one record, and what changes is shown. */
#ifndef CLI_REPEAT_H
#define CLI_REPEAT_H

#include "clusrun/cli/options.h"
#include "clusrun/engine/engine.h"
#include "clusrun/record/record.h"

/* The job's format must have been checked. Returns the exit status. */
int repeat_run(const struct options *options, const struct job *job, struct engine *engine,
               struct record *record);

#endif
