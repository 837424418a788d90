/* Our side of one node's agent: turns the calls of link.h into orders, and reports into events. */
#ifndef TRANSPORT_SLURM_NODE_H
#define TRANSPORT_SLURM_NODE_H

#include "clusrun/transport/link.h"
#include "clusrun/transport/slurm/orders.h"

#include <uv.h>

struct slurm_node;

/* How orders reach an agent that has answered. */
struct agent_sender {
    void (*send)(void *context, const struct agent_order *order);
    void *context;
    const char *mark;
};

struct slurm_node *slurm_node_new(uv_loop_t *loop, const char *name); /* the name must last */
void slurm_node_free(struct slurm_node *node); /* after its links are closed */
const char *slurm_node_name(const struct slurm_node *node);

/* The link opens or fails when the node does, or at once if the node already has. */
struct link *slurm_node_link(struct slurm_node *node, const struct link_events *events,
                             void *owner);

void slurm_node_open(struct slurm_node *node, struct agent_sender sender);

/* This is final, and only the first cause counts. Its channels end, and nothing more is sent. */
void slurm_node_fail(struct slurm_node *node, const char *cause);
bool slurm_node_has_failed(const struct slurm_node *node);

/* Passes a report on to its channel. One about a channel that is closed is ignored. */
void slurm_node_take_report(struct slurm_node *node, enum agent_report kind, unsigned number,
                            const char *text);

#endif
