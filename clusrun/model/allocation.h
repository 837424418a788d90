/* The nodes that a job file holds while it runs on the first of them. A plain value.
 */
#ifndef MODEL_ALLOCATION_H
#define MODEL_ALLOCATION_H

#include "hostlists/node.h"

#include <stdint.h>

enum {
    ALLOCATION_LIMIT = 1000000 /* of slots, of processes and of GPUs */
};

struct share {
    struct node node;
    uint64_t slots;
    uint64_t processes; /* its lines in the host file: as a rule, its slots */
    uint64_t gpus;
};

struct allocation {
    struct share *shares;
    size_t count;        /* 0 for any other kind of run */
    const char *project; /* or NULL */
};

#endif
