/*
 * Orders on their way to the agents of one srun. Every node is sent all of them, so their size
 * counts once for each node: equal orders are merged, and a command goes as edits to an earlier
 * one. Each task gets its own in the order given. This does no I/O.
 */
#ifndef TRANSPORT_SLURM_ORDERS_H
#define TRANSPORT_SLURM_ORDERS_H

#include "clusrun/transport/slurm/agent.h"
#include "common/buffer.h"

#include <stdbool.h>

struct orders;

struct order {
    enum agent_verb verb;
    unsigned channel;
    const char *data; /* the command to open, or the bytes to write */
    size_t size;
    bool takes_input; /* for AGENT_OPEN */
};

struct orders *orders_new(size_t task_count);
void orders_free(struct orders *orders);

void orders_add(struct orders *orders, size_t task, const struct order *order);
void orders_take(struct orders *orders, struct buffer *out); /* appends the lines, if any */

#endif
