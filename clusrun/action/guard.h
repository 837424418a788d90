/*
 * The guard: a second command on the node that stops the first one's process tree.
 *
 * SSH's own signal request reaches one process at most, and OpenSSH before 10.0 ignores it for
 * root. The guard takes orders on its stdin. To stop, it sends TERM, and two seconds later KILL.
 * It needs /proc, grep and awk to know that nothing is left. A forced command may swallow its exit
 * status, so it also prints that, as one digit after GUARD_VERDICT. It answers a watch likewise.
 */
#ifndef ACTION_GUARD_H
#define ACTION_GUARD_H

#include "common/buffer.h"

#include <stdbool.h>

#define GUARD_VERDICT "clusrun-guard-verdict:"

enum {
    GUARD_MOST_MS = 8000 /* that a stop takes on a node that is not overloaded */
};

enum guard_verdict {
    GUARD_DONE,
    GUARD_SOME_LEFT,
    GUARD_CANNOT_LIST,
    GUARD_NOT_FOUND, /* only for a command on another connection */
    GUARD_WATCHING,  /* not an exit status: it has noted the command, and waits */
    GUARD_NO_VERDICT
};

char *guard_command(void); /* for the login shell, to free() */

/* For /bin/sh, to free(): stops every process that has the token, and fails if any may be left. */
char *guard_stop_command(const char *token);

enum guard_order {
    GUARD_WATCH,   /* stop the command if stdin ends, as it does when the connection breaks */
    GUARD_STOP,    /* stop it now */
    GUARD_DISMISS, /* leave, and stop nothing */
};

struct guard_target {
    const char *token;
    long pid; /* from its start mark, or 0 */
    bool is_alive;
    bool is_on_other_connection;
};

void guard_add_order(struct buffer *out, enum guard_order order, struct guard_target target);

#endif
