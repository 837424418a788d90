/*
 * A child process that fills the record of a durable run that has no controller. It takes no
 * signal from the terminal, since that would stop the commands, and is killed when `attach` ends.
 */
#ifndef VERBS_ATTACH_COLLECTOR_H
#define VERBS_ATTACH_COLLECTOR_H

#include "clusrun/cli/verb.h"
#include "clusrun/record/past_run.h"

#include <sys/types.h>

/*
 * Locks the run, and returns as fork(2) does. The child has collected by then, and is to end with
 * `*status` and `err`. No other thread may be running.
 */
pid_t collector_fork(const struct invocation *call, const struct past_run *run, int *status,
                     struct error *err);

#endif
