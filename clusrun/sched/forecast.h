/*
 * The order in which a round would take its nodes if all were ok and equally fast, from the same
 * code that schedules it. Not for a sweep. A plain value that owns its arrays.
 */
#ifndef SCHED_FORECAST_H
#define SCHED_FORECAST_H

#include "clusrun/model/round.h"

struct node_forecast {
    size_t turn;         /* from 1: the nodes of a turn run together. 0 if it does not start */
    size_t batch;        /* as in struct batch */
    const char *why_not; /* the limit that keeps it from starting, or NULL */
};

struct forecast {
    struct node_forecast *nodes; /* by rank */
    size_t *order;               /* the ranks that start */
    size_t count;
    struct table *causes;
};

struct forecast forecast_make(const struct targets *targets, const struct round *round);
void forecast_release(struct forecast *forecast); /* accepts `{0}` */

#endif
