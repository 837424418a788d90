/*
 * One command in a node's login shell, on any transport. This takes the start mark out of the
 * output, answers sudo, and works out how the command ended. If the link refuses it a session, it
 * logs in again by itself. The rules of link.h hold for it.
 */
#ifndef ACTION_SHELL_H
#define ACTION_SHELL_H

#include "clusrun/action/place.h"
#include "clusrun/model/command.h"

#include <uv.h>

struct shell;

/* Only `ended` is needed. */
struct shell_events {
    /* The command itself has started, and may be written to. */
    void (*begun)(void *owner);
    /* What start-up files print before the command comes as stderr. */
    void (*data)(void *owner, enum stream stream, const char *data, size_t size);
    void (*drained)(void *owner);
    void (*exited)(void *owner); /* its output may still be open */
    void (*ended)(void *owner);
    /* The start mark has come, with the process id. If given, the command waits for shell_go. */
    void (*marked)(void *owner);
};

/* Without `takes_input` the command sees the end of its input at once. `command` must last. */
struct shell *shell_start(const struct place *place, const struct command *command,
                          bool takes_input, const struct shell_events *events, void *owner);
void shell_close(struct shell *shell); /* does not stop the command; accepts NULL */

/* Optional: at least `size` bytes will be written. It spares the node a process for each write. */
void shell_announce(struct shell *shell, uint64_t size);
void shell_write(struct shell *shell, const char *data, size_t size);
void shell_end_input(struct shell *shell);
void shell_pause(struct shell *shell, bool paused);
void shell_ping(struct shell *shell, void (*answered)(void *owner), void *owner); /* as link.h */

void shell_go(struct shell *shell); /* does nothing unless it waits for this */

/* Withholds sudo's password and the go-ahead, so that a command that has not begun never does. */
void shell_hold_back(struct shell *shell);

const char *shell_token(const struct shell *shell);
struct link *shell_link(const struct shell *shell); /* the place's, or one of its own */
long shell_pid(const struct shell *shell); /* 0 before the start mark, and for a raw command */
bool shell_has_begun(const struct shell *shell);
bool shell_has_exited(const struct shell *shell);
bool shell_has_ended(const struct shell *shell);
bool shell_broke_link(const struct shell *shell);

/* For one that has not begun: `what`, and the last line that the login printed. */
void shell_explain_delay(const struct shell *shell, const char *what, struct error *why);

/* The outcome, once it has exited or ended. The strings last until the close. */
struct result shell_result(struct shell *shell);

#endif
