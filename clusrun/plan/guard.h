/*
 * The guard: a second command on the node that stops the first one's process tree.
 *
 * SSH's own signal request reaches one process at most, and OpenSSH before 10.0 ignores it for
 * root. The guard reads orders from its stdin and acts when that ends, whether we close it or the
 * connection breaks. It sends TERM, and KILL after GUARD_GRACE_S. It exits 0 only if none is left.
 */
#ifndef PLAN_GUARD_H
#define PLAN_GUARD_H

#include "common/buffer.h"

#include <stdbool.h>

#define GUARD_GRACE_S 2

char *guard_command(void); /* for the login shell, to free() */

/* Names the command to stop. `pid` is from its start mark, or 0; later orders replace earlier. */
void guard_order_watch(struct buffer *out, const char *token, long pid, bool is_alive);

/* Tells it to leave without stopping anything. */
void guard_order_dismiss(struct buffer *out);

#endif
