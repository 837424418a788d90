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

struct order_queue;

struct agent_order {
    enum agent_verb verb;
    unsigned channel;
    const char *data; /* the command to open, or the bytes to write */
    size_t size;
    bool takes_input; /* for AGENT_OPEN */
    bool can_wait;    /* its command is over, so it only frees descriptors */
};

struct order_queue *orders_new(size_t task_count);
void orders_free(struct order_queue *orders);

void orders_add(struct order_queue *orders, size_t task, const struct agent_order *order);
void orders_take(struct order_queue *orders, struct buffer *out); /* appends the lines, if any */

#endif
