/*
 * Pairs up the equal lines of two texts of any size, in bounded memory and in time that grows as
 * the texts do. The answer is always right. It is also the shortest unless the texts differ in
 * hundreds of lines.
 */
#ifndef SINK_ALIGN_H
#define SINK_ALIGN_H

#include "clusrun/sink/archive.h"

enum side {
    SIDE_OLD,
    SIDE_NEW,
    SIDE_COUNT
};

/* Gets every line of both texts, in order, by its size with the newline. */
struct alignment {
    void (*same)(void *context, uint64_t size);
    void (*only)(void *context, enum side side, uint64_t size);
    void *context;
};

/* Fails only when a text cannot be read. */
bool align(const struct text *old, const struct text *new, struct alignment to, struct error *err);

#endif
