/* How many tasks, threads and connections the limits on this process allow at once. */
#ifndef ENGINE_CAPACITY_H
#define ENGINE_CAPACITY_H

#include <stdbool.h>
#include <stddef.h>

struct capacity {
    size_t fanout;
    size_t threads;
    size_t kept;   /* nodes whose connections stay open while they have no task */
    bool is_quiet; /* asks for no notice */
};

/*
 * `wanted.threads` may be 0, for a number that suits the cores and the fanout. A connection holds
 * `per_connection` descriptors, and a running task holds `others` beside those. Raises the limit of
 * open files as far as needed and allowed; if that is not enough, returns less, with a notice.
 */
struct capacity capacity_claim(struct capacity wanted, size_t per_connection, size_t others);

#endif
