/* What `run` and `resume` share: the last checks, the questions, and the run itself. */
#ifndef CLI_LAUNCH_H
#define CLI_LAUNCH_H

#include "clusrun/cli/verb.h"
#include "clusrun/engine/engine.h"
#include "clusrun/record/run.h"

/*
 * `base` has the run id, nodes, `wanted` and the command's text; the call's options give the rest.
 * `resumed` is the run to go on with, or NULL for a new one. Returns the exit status.
 */
int launch(const struct invocation *call, const struct job *base, const struct run *resumed,
           struct error *err);

struct launch;

/* As launch, but once all is checked, `drive` runs the commands and returns the exit status. */
int launch_commands(const struct invocation *call, const struct job *base,
                    int (*drive)(struct launch *launch, void *context), void *context,
                    struct error *err);

/* For `drive`: a new run of `text`, with the call's options as they are now. */
int launch_command(struct launch *launch, const char *text, struct run_end *end, struct error *err);
size_t launch_count(const struct launch *launch, enum state state); /* nodes, in that run */
struct engine *launch_engine(const struct launch *launch);

#endif
