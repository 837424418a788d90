/*
 * The connections of one loop. A task uses one through a lease. Those of the first nodes stay open
 * for later tasks, and tasks that run on such a node at the same time share them. The rules of
 * link.h hold for pools and leases.
 */
#ifndef ENGINE_POOL_H
#define ENGINE_POOL_H

#include "clusrun/transport/transport.h"

struct pool;
struct lease;

/* Keeps the connections of the ranks below `kept`. A task may open `sessions` at once. */
struct pool *pool_new(uv_loop_t *loop, struct dialer *dialer, size_t kept, size_t sessions,
                      bool has_rounds);
void pool_close(struct pool *pool); /* after its leases, and before the dialer */

enum lease_want {
    LEASE_ANY,
    LEASE_NEW,  /* a connection that is not open yet */
    LEASE_ALONE /* the same, and from now on the node's tasks share none */
};

/*
 * With `has_rounds`, a node whose last login was slow to fail does not hold up each round: after a
 * second the lease fails with the old cause, while the login goes on for a later round to use.
 */
struct lease *lease_start(struct pool *pool, const struct task *task, enum lease_want want,
                          const struct link_events *events, void *owner);

struct connection *lease_connection(const struct lease *lease);
bool lease_was_open(const struct lease *lease); /* already at the start, so it may be dead */
bool lease_was_shared(const struct lease *lease);

void lease_retire_connection(struct lease *lease); /* no later lease gets it */
void lease_end(struct lease *lease);               /* accepts NULL */

#endif
