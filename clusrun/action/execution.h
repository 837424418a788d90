/*
 * One command from its sending to its result: its input, its time limit, stopping it, and deciding
 * when to give up on output that stays open. The rules of link.h hold for it.
 */
#ifndef ACTION_EXECUTION_H
#define ACTION_EXECUTION_H

#include "clusrun/action/action.h"

extern const struct action_type command_action; /* runs its `command`, and has no plan */

struct execution;

/* `command` must last. It reads the place's input if it has `input`. */
struct execution *execution_start(const struct place *place, const struct command *command,
                                  const struct action_events *events, void *owner);

/*
 * The same for an owner that makes the input itself. `writable` comes once the command has begun,
 * and then whenever all that was written has been taken. The time limit covers only the beginning.
 */
struct execution *execution_start_fed(const struct place *place, const struct command *command,
                                      void (*writable)(void *owner),
                                      const struct action_events *events, void *owner);
void execution_write(struct execution *execution, const char *data, size_t size);
void execution_end_input(struct execution *execution);

/*
 * The same for a command that gets no go-ahead, and whose time limit does not run, before
 * execution_release. Until then the values of its variables may change, if variables_are_plain
 * does not. It is not for a raw command, or one with `kill_on_disconnect`.
 */
struct execution *execution_start_held(const struct place *place, const struct command *command,
                                       const struct action_events *events, void *owner);
void execution_release(struct execution *execution);

/* These three take an execution, and fit struct action_type. */
void execution_close(void *self); /* accepts NULL */

/* There may be room for output again, or more input. */
void execution_nudge(void *self);

/* Stops the remote processes. It then ends in `state`, within a bounded time unless paused. */
void execution_stop(void *self, enum state state, const char *cause);

#endif
