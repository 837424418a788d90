/* One piece of a job: its command on one node. */
#ifndef MODEL_TASK_H
#define MODEL_TASK_H

#include "hostlists/node.h"

struct task {
    const struct node *node;
    size_t rank;  /* the node's index in the job */
    size_t slot;  /* below the fanout, and unique among the tasks under way: an index for buffers */
    size_t round; /* from 1 where the engine runs rounds; else 0 */
};

enum stream {
    STREAM_OUT,
    STREAM_ERR,
    STREAM_COUNT
};

#endif
