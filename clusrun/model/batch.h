/* Nodes that a rolling round takes before it goes on to others. A plain value that borrows. */
#ifndef MODEL_BATCH_H
#define MODEL_BATCH_H

#include "clusrun/model/grouping.h"

struct batch {
    size_t number; /* from 1; 0 for canaries. A round that asks for no batches has one */
    const struct node_group *nodes;
    const char *attribute; /* of --batch-by, with the value that these nodes have; or NULL */
    const char *value;
};

/* Appends a line without its end, made visible: `batch 2 (rack r7): n[4-6] (3)`. */
void batch_describe(struct buffer *out, const struct batch *batch);

#endif
