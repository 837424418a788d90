/*
 * --detach. A child process does the run, and the caller's process only waits: until the child
 * ends, or until it goes on in the background.
 */
#ifndef RUN_DETACH_H
#define RUN_DETACH_H

#include "clusrun/run/run.h"

struct detachment;

/*
 * Returns twice, so no other thread may be running. The child gets a detachment. The parent later
 * gets NULL, and is to end with `*status` and `err`.
 */
struct detachment *detach_fork(int *status, struct error *err);
void detach_free(struct detachment *detachment); /* accepts NULL; must come before run_free */

/* After run_prepare: fits the run's display and its wait to it. False means bad input. */
bool detach_prepare(struct run *run, struct error *err);

/* Once the record is open: prints the id, and leaves the terminal if the run needs a controller. */
bool detach_begin(struct detachment *detachment, struct run *run, struct error *err);

#endif
