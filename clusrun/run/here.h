/* A command on this machine for some of a run's nodes, after the run's only round. */
#ifndef RUN_HERE_H
#define RUN_HERE_H

#include "clusrun/run/run.h"

/* Whether the command could run for any node, with the attributes that it mentions. */
bool run_check_here(const struct run *run, const struct command *command, struct error *err);

/*
 * `commands` is by rank, with no text for a node that is left out. They run in this directory under
 * the run's id. Its record is let go first, so that they can read it as ended. Their output goes to
 * stderr, and their results into `tally`. A failure to start any is shown, and leaves the nodes
 * skipped.
 */
struct round_end run_here(struct run *run, const struct command *commands, struct tally *tally);

#endif
