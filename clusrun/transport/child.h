/* A child process, watched by a libuv loop. */
#ifndef TRANSPORT_CHILD_H
#define TRANSPORT_CHILD_H

#include "common/error.h"
#include "common/spawn.h"

#include <uv.h>

struct child;

/* `signal` is 0 after an exit. It comes from the loop, never from inside these functions. */
typedef void child_exited(void *owner, int status, int signal);

/* NULL when it cannot be run. `exited` may be NULL. A SPAWN_HELPER is ended when it is released. */
struct child *child_start(uv_loop_t *loop, const struct spawn_request *request,
                          child_exited *exited, void *owner, struct error *err);

void child_signal(const struct child *child, int signal); /* unless it has ended */

/* No event comes after this. Never keeps the loop from ending for long. Accepts NULL. */
void child_release(struct child *child);

#endif
