/*
 * A child process, watched by a libuv loop. It leads its own session, so Ctrl-C does not reach it,
 * and starts with default signal handling and three descriptors. Any thread may start one.
 */
#ifndef TRANSPORT_CHILD_H
#define TRANSPORT_CHILD_H

#include "common/error.h"
#include "common/strlist.h"

#include <uv.h>

struct child;

struct child_request {
    const struct strlist *arguments;   /* the first is looked up in PATH */
    const struct strlist *environment; /* NAME=VALUE on top of ours, or NULL */
    const char *directory;             /* or NULL */
    int fds[3];                        /* stay the caller's to close; -1 is /dev/null */
    bool is_helper;                    /* is ended on release, and when this process dies */
    bool has_terminal;                 /* fds[0] becomes its controlling terminal */
    /* `signal` is 0 after an exit. Not called from inside these functions. */
    void (*exited)(void *owner, int status, int signal); /* or NULL */
    void *owner;
};

/* Returns NULL when the program cannot be run. A helper also ends with the calling thread. */
struct child *child_start(uv_loop_t *loop, const struct child_request *request, struct error *err);

void child_signal(const struct child *child, int signal); /* unless it has ended */

/* No event comes after this. Never keeps the loop from ending for long. Accepts NULL. */
void child_release(struct child *child);

#endif
