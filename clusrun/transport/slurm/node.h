/* One node's agent as seen from here: the links to it, and their channels. */
#ifndef TRANSPORT_SLURM_NODE_H
#define TRANSPORT_SLURM_NODE_H

#include "clusrun/transport/link.h"
#include "clusrun/transport/slurm/orders.h"

#include <uv.h>

struct seat;

/* The way to an agent that has answered. */
struct seat_route {
    void (*send)(void *context, const struct order *order);
    void *context;
    const char *mark;
};

struct seat *seat_new(uv_loop_t *loop, const char *name); /* the name must last */
void seat_free(struct seat *seat);                        /* after its links are closed */
const char *seat_name(const struct seat *seat);

/* It opens or fails as the seat does, or has done. */
struct link *seat_link(struct seat *seat, const struct link_events *events, void *owner);

void seat_open(struct seat *seat, struct seat_route route);

/* For good, and only the first cause counts. Its channels end, and the route is not used again. */
void seat_fail(struct seat *seat, const char *cause);
bool seat_has_failed(const struct seat *seat);

/* A report about a channel. One about a channel that is closed is passed over. */
void seat_hear(struct seat *seat, enum agent_report kind, unsigned channel, const char *text);

#endif
