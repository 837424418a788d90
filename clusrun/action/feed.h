/*
 * Streams a source to one node. It reads a chunk on another thread and hands it to its owner to
 * send, and reads the next when the node has taken that. The rules of link.h hold for it, except
 * that an end which `check` reports is passed on at once, from inside the call.
 */
#ifndef ACTION_FEED_H
#define ACTION_FEED_H

#include "clusrun/action/input.h"

#include <uv.h>

struct feed;

struct feed_source {
    /* As input_check. NULL for a source that never has to wait, and ends with an empty read. */
    enum input_state (*check)(void *source, uint64_t offset, uint64_t *size, struct error *err);

    /* On another thread: appends about `size` bytes from `offset` on. */
    bool (*read)(void *source, uint64_t offset, size_t size, struct buffer *out, struct error *err);

    void (*free)(void *source); /* may be NULL */
};

struct feed_events {
    /*
     * An empty chunk is the end. `ready` is what `check` found, this chunk included. The chunk's
     * memory serves the next one too, unless the owner frees it.
     */
    void (*chunk)(void *owner, struct buffer *chunk, uint64_t ready);

    /* The owner must not end the input, or the node would take a part for the whole. */
    void (*failed)(void *owner, const char *cause);
};

/* Takes over `source`. */
struct feed *feed_start(uv_loop_t *loop, const struct feed_source *type, void *source,
                        size_t chunk_size, const struct feed_events *events, void *owner);

bool feed_is_over(const struct feed *feed); /* no more events will come */

/* These accept NULL. */
void feed_drained(struct feed *feed); /* the node has taken the last chunk */
void feed_nudge(struct feed *feed);   /* the source may have more */
void feed_free(struct feed *feed);

#endif
