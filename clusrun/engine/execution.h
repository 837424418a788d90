/*
 * One command from its sending to its result: its input, its time limit, stopping it, and deciding
 * when to give up on output that stays open. The rules of link.h hold for it.
 */
#ifndef ENGINE_EXECUTION_H
#define ENGINE_EXECUTION_H

#include "clusrun/engine/input.h"
#include "clusrun/engine/shell.h"

struct execution;

struct execution_events {
    /* Returning false pauses the output until execution_nudge. */
    bool (*output)(void *owner, enum stream stream, const char *data, size_t size);
    /* The result's strings last until the close. */
    void (*ended)(void *owner, const struct result *result, bool link_broken);
};

/* `input` may be NULL. It and `command` must last. */
struct execution *execution_start(const struct place *place, const struct command *command,
                                  struct input *input, const struct execution_events *events,
                                  void *owner);

/*
 * The same for an owner that makes the input itself. `hungry` comes once the command has begun, and
 * then whenever all that was written has been taken. The time limit covers only the beginning.
 */
struct execution *execution_start_fed(const struct place *place, const struct command *command,
                                      void (*hungry)(void *owner),
                                      const struct execution_events *events, void *owner);
void execution_write(struct execution *execution, const char *data, size_t size);
void execution_end_input(struct execution *execution);

void execution_close(struct execution *execution); /* accepts NULL */

/* There may be room for output again, or more input. */
void execution_nudge(struct execution *execution);

/* Stops the remote processes. It then ends in `state`, within a bounded time unless paused. */
void execution_stop(struct execution *execution, enum state state, const char *cause);

#endif
