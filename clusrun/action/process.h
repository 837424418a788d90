/*
 * One command in a node's login shell, on any transport. This takes the start mark out of the
 * output, answers sudo, gives the command the attributes that it mentions, and works out how it
 * ended. If the link refuses it a session, it logs in again by itself. The rules of link.h hold for
 * it.
 */
#ifndef ACTION_PROCESS_H
#define ACTION_PROCESS_H

#include "clusrun/action/process_status.h"

struct process;

/* Only `ended` is needed. */
struct process_events {
    /* The command itself has started, and may be written to. */
    void (*begun)(void *owner);
    /* What start-up files print before the command comes as stderr. */
    void (*data)(void *owner, enum stream stream, const char *data, size_t size);
    void (*drained)(void *owner);
    void (*exited)(void *owner); /* its output may still be open */
    void (*ended)(void *owner);
    /* The start mark has come, with the process id. If given, the command waits for process_go. */
    void (*marked)(void *owner);
};

/* Without `takes_input` the command sees the end of its input at once. `command` must last. */
struct process *process_start(const struct place *place, const struct command *command,
                              bool takes_input, const struct process_events *events, void *owner);
void process_close(struct process *process); /* does not stop the command; accepts NULL */

/* Optional: says that `size` bytes will follow, so the stdin filter needs fewer frames for them. */
void process_announce(struct process *process, uint64_t size);
void process_write(struct process *process, const char *data, size_t size);
void process_end_input(struct process *process);
void process_pause(struct process *process, bool paused);
void process_ping(struct process *process, void (*answered)(void *owner),
                  void *owner); /* as link.h */

/* Before the go-ahead: gives it the command again, with other values for its variables. */
void process_set_command(struct process *process, const struct command *command);

void process_go(struct process *process); /* sends the go-ahead, if the command waits for it */

/* Withholds sudo's password and the go-ahead, so that a command that has not begun never does. */
void process_hold_back(struct process *process);

/* It is kept up to date, and lasts until the close. */
const struct process_status *process_status(const struct process *process);
struct link *process_link(const struct process *process); /* the place's, or one of its own */

/* For one that has not begun: sets `why` to `what` and the last line that the login printed. */
void process_explain_delay(const struct process *process, const char *what, struct error *why);

/* The outcome, once it has exited or ended. The strings last until the close. */
struct result process_result(struct process *process);

#endif
