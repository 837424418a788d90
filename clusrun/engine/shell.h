/*
 * One command in a node's login shell, on any transport. This takes the start mark out of the
 * output, answers sudo, and works out how the command ended. The rules of link.h hold for it.
 */
#ifndef ENGINE_SHELL_H
#define ENGINE_SHELL_H

#include "clusrun/model/job.h"
#include "clusrun/transport/transport.h"
#include "common/vault.h"

#include <uv.h>

/* Where commands run. What it points to outlives them. */
struct place {
    uv_loop_t *loop;
    struct link *link;
    struct vault *vault;
    const struct job *job;
    const struct task *task;
    struct dialer *dialer; /* for another connection, when the link has no room for a session */
    bool link_is_shared;   /* with other tasks, so the pool is to hear of a refusal */
};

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
};

/* Without `takes_input` the command sees the end of its input at once. `command` must last. */
struct shell *shell_start(const struct place *place, const struct command *command,
                          bool takes_input, const struct shell_events *events, void *owner);
void shell_close(struct shell *shell); /* does not stop the command; accepts NULL */

void shell_write(struct shell *shell, const char *data, size_t size);
void shell_end_input(struct shell *shell);
void shell_pause(struct shell *shell, bool paused);

/* Withholds sudo's password and the go-ahead, so that a command that has not begun never does. */
void shell_hold_back(struct shell *shell);

const char *shell_token(const struct shell *shell);
long shell_pid(const struct shell *shell); /* 0 before it has begun, and for a raw command */
bool shell_has_begun(const struct shell *shell);
bool shell_has_exited(const struct shell *shell);
bool shell_has_ended(const struct shell *shell);
bool shell_broke_link(const struct shell *shell);

/* The outcome, once it has exited or ended. The strings last until the close. */
struct result shell_result(struct shell *shell);

#endif
