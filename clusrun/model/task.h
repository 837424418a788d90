/* One piece of a job: its command on one node. */
#ifndef MODEL_TASK_H
#define MODEL_TASK_H

#include "hostlists/node.h"

struct task {
    const struct node *node;
    size_t rank; /* the node's index in the job */
    size_t slot; /* below the fanout, and unique among the tasks under way: an index for buffers */
};

enum stream {
    STREAM_OUT,
    STREAM_ERR,
    STREAM_COUNT
};

#endif
