/* How much of a run this process can carry at once. */
#ifndef ENGINE_CAPACITY_H
#define ENGINE_CAPACITY_H

#include <stddef.h>

struct capacity {
    size_t fanout;
    size_t threads;
    size_t kept; /* nodes whose connections stay open while they have no task */
};

/*
 * `wanted.threads` may be 0, for a number that suits the cores and the fanout. Raises the limit of
 * open files as far as it is needed and allowed; if that is not enough, narrows the run, with a
 * notice.
 */
struct capacity capacity_claim(struct capacity wanted, size_t descriptors_per_task);

/* The same where connections are kept. A task holds its connection's descriptors, and others. */
struct capacity capacity_claim_with(struct capacity wanted, size_t per_connection, size_t others);

#endif
