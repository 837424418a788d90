/* A round's action on one node, or for one index of a sweep. */
#ifndef MODEL_TASK_H
#define MODEL_TASK_H

#include "hostlists/node.h"
#include "hostlists/target.h"

#include <stdint.h>

struct result;

struct task {
    const struct node *node;
    size_t rank;  /* the node's place among the targets */
    size_t slot;  /* below the fanout, and unique among running tasks, so it can pick a buffer */
    size_t round; /* as the round's `number` */
    bool has_index;
    uint64_t index;
    /*
     * The step of a runbook that is running, or NULL; it outlasts the round. Steps may share a
     * name, so compare the pointers to tell whether another has begun.
     */
    const char *step;
    bool is_durable;
    const struct result *uncollected; /* of an earlier try, if that has a spool; else NULL */
};

/* Room for task_labelled. */
struct task_label {
    struct task task;
    struct node node;
    char name[NODE_NAME_SIZE + sizeof ".18446744073709551615"];
};

/* The task as prefixes name it: with index 7, n1 is `n1.7`. It borrows from both arguments. */
const struct task *task_labelled(const struct task *task, struct task_label *label);

enum stream {
    STREAM_OUT,
    STREAM_ERR,
    STREAM_COUNT
};

#endif
