/* How a number is spread over the nodes: least, median, most, a histogram and the outliers. */
#ifndef SINK_SPREAD_H
#define SINK_SPREAD_H

#include "clusrun/model/task.h"
#include "common/buffer.h"

#include <stdbool.h>

struct sample {
    double value;
    struct task task;
};

/* Sorts the samples, of which there must be one or more. `unit` must be safe to show. */
void spread_add(struct buffer *out, struct sample *samples, size_t count, const char *unit,
                bool colored);

#endif
