/* The order in which a run would take its nodes, as --dry-run and --confirm show it. */
#ifndef RUN_ORDER_H
#define RUN_ORDER_H

#include "clusrun/sched/forecast.h"

#include <jansson.h>

/* Appends whole lines, safe for a terminal: the limits, the canaries, the batches and the turns. */
void order_describe(struct buffer *out, const struct targets *targets, const struct round *round);

/* Adds the same for one wanted node. The forecast is `{0}` for a sweep. */
void order_put_json(json_t *object, const struct targets *targets, const struct round *round,
                    const struct forecast *forecast, size_t rank);

#endif
