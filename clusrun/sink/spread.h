/* How a number is spread over the nodes: least, median, most, a histogram and the outliers. */
#ifndef SINK_SPREAD_H
#define SINK_SPREAD_H

#include "common/buffer.h"
#include "hostlists/node.h"

#include <stdbool.h>

struct sample {
    double value;
    const struct node *node;
    size_t rank;
    const char *unit; /* as the node printed it */
};

/* Sorts the samples, of which there must be one or more. `unit` must be safe to show. */
void spread_add(struct buffer *out, struct sample *samples, size_t count, const char *unit,
                bool colored);

/* Sorts them likewise, and sets `*first` to the first that is no outlier. Returns their count. */
size_t spread_find_usual(struct sample *samples, size_t count, const struct sample **first);

#endif
