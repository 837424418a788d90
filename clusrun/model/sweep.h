/* A parametric sweep: one command for each index of a range. Indexes have positions from 0. */
#ifndef MODEL_SWEEP_H
#define MODEL_SWEEP_H

#include "common/error.h"

#include <stddef.h>
#include <stdint.h>

enum {
    SWEEP_MOST_INDEXES = 1000000, /* so that the record can still be read back */
    SWEEP_MOST_PER_NODE = 4096
};

/* A plain value. `{0}` is no sweep. */
struct sweep {
    uint64_t start;
    uint64_t stride;
    size_t count;
};

/* Both use the form [START-]END[:STEP]. The text is to free(), and NULL for no sweep. */
bool sweep_parse(const char *text, struct sweep *sweep, struct error *err);
char *sweep_text(const struct sweep *sweep);

uint64_t sweep_index(const struct sweep *sweep, size_t position);
bool sweep_find(const struct sweep *sweep, uint64_t index, size_t *position);

/* Each run of `*` becomes the index, at least that wide, and `\*` a star. NULL gives NULL. */
char *sweep_fill(const char *text, uint64_t index);

#endif
