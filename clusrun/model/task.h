/* One piece of a job: its command on one node. */
#ifndef MODEL_TASK_H
#define MODEL_TASK_H

#include "hostlists/node.h"
#include "hostlists/target.h"

#include <stdint.h>

struct task {
    const struct node *node;
    size_t rank;  /* the node's index in the job */
    size_t slot;  /* below the fanout, and unique among the tasks under way: an index for buffers */
    size_t round; /* from 1 where the engine runs rounds; else 0 */
    bool has_index; /* of a sweep, with this index */
    uint64_t index;
};

/* Room for task_labelled. */
struct task_label {
    struct task task;
    struct node node;
    char name[NODE_NAME_SIZE + sizeof ".18446744073709551615"];
};

/* The task as prefixes name it: a step's node is called `n1.7`. Valid as long as both. */
const struct task *task_labelled(const struct task *task, struct task_label *label);

enum stream {
    STREAM_OUT,
    STREAM_ERR,
    STREAM_COUNT
};

#endif
