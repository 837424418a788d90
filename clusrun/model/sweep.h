/* A parametric sweep: one command for each index of a range. Steps have positions from 0. */
#ifndef MODEL_SWEEP_H
#define MODEL_SWEEP_H

#include "common/error.h"
#include "hostlists/node.h"

#include <stdint.h>

enum {
    SWEEP_MOST_STEPS = 1000000, /* whose results can still be read back */
    SWEEP_MOST_PER_NODE = 4096
};

/* A plain value. `{0}` is no sweep. */
struct sweep {
    uint64_t start;
    uint64_t stride;
    size_t count;
    size_t per_node;    /* or 0 for each node's cores */
    const bool *wanted; /* by position: which steps a resumed run starts; NULL means all */
};

/* [START-]END[:STEP]. Sets the first three fields. */
bool sweep_parse(const char *text, struct sweep *sweep, struct error *err);
char *sweep_text(const struct sweep *sweep); /* which parses to the same; to free() */

uint64_t sweep_index(const struct sweep *sweep, size_t position);
bool sweep_find(const struct sweep *sweep, uint64_t index, size_t *position);

size_t sweep_wanted_count(const struct sweep *sweep);
size_t sweep_seats(const struct sweep *sweep, const struct node *node); /* its steps at once */

/* Each run of `*` becomes the index, at least that wide, and `\*` a star. NULL gives NULL. */
char *sweep_fill(const char *text, uint64_t index);

#endif
