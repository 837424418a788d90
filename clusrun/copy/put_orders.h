/*
 * The pieces that make a node's stages and tell it what to do once the archive has come. They are
 * sent before the archive, since tar reads its input to the end.
 */
#ifndef COPY_PUT_ORDERS_H
#define COPY_PUT_ORDERS_H

#include "clusrun/copy/layout.h"

/* A plain value: start with `{0}`. */
struct orders {
    bool spares_target; /* the first entry's mode and time are not passed on */
    size_t next;        /* the first entry that no piece has spoken of */
    bool has_stage;
    size_t last_staged; /* the directory that was last given a stage */
};

/*
 * The next piece, to free(), which answers `done`. The last one, after which `next` is the tree's
 * count, answers `ready` if it wants the archive, and exits.
 */
char *orders_next(struct orders *orders, const struct layout *layout);

#endif
