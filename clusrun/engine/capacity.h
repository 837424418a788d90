/* How much of a run this process can carry at once. */
#ifndef ENGINE_CAPACITY_H
#define ENGINE_CAPACITY_H

#include <stddef.h>

struct capacity {
    size_t fanout;
    size_t threads;
};

/*
 * `wanted.threads` may be 0, for a number that suits the cores and the fanout. Raises the limit of
 * open files as far as it is needed and allowed; if that is not enough, narrows the run, with a
 * notice.
 */
struct capacity capacity_claim(struct capacity wanted, size_t descriptors_per_task);

#endif
