/* What `run` and `resume` share: the last checks, the questions, and the run itself. */
#ifndef CLI_LAUNCH_H
#define CLI_LAUNCH_H

#include "clusrun/cli/verb.h"
#include "clusrun/model/job.h"
#include "clusrun/record/run.h"

/*
 * `base` has the run id, nodes, `wanted` and the command's text; the call's options give the rest.
 * `resumed` is the run to go on with, or NULL for a new one. Returns the exit status.
 */
int launch(const struct invocation *call, const struct job *base, const struct run *resumed,
           struct error *err);

#endif
