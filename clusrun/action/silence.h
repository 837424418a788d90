/*
 * Finds out when a command that has exited with its output still open has gone silent. A stalled
 * network is silent too, so the time counts only between two answers from the node. All that the
 * command wrote before its exit has arrived by then. The rules of link.h hold for it.
 */
#ifndef ACTION_SILENCE_H
#define ACTION_SILENCE_H

#include "clusrun/action/process.h"

struct silence;

struct silence *silence_new(const struct place *place, const struct command *command,
                            struct process *process, void (*on_silent)(void *owner), void *owner);
void silence_free(struct silence *silence); /* just before the process; accepts NULL */

/* Restarts the wait. `on_silent` never comes for a raw command on a link that has no ping. */
void silence_await(struct silence *silence, uint64_t milliseconds);
void silence_cancel(struct silence *silence); /* accepts NULL */

#endif
