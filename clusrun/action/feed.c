#include "clusrun/action/feed.h"

#include "common/alloc.h"
#include "common/errand.h"

#include <stdlib.h>

enum feed_phase {
    FEED_WAITING, /* for the source */
    FEED_READING,
    FEED_SENDING,
    FEED_OVER
};

struct feed {
    uv_loop_t *loop;
    const struct feed_events *events;
    void *owner;
    enum feed_phase phase;
    struct errand *errand;
    unsigned references; /* the owner's, and the errand's, which may outlast it */

    /* While there is an errand, only its thread uses these. */
    const struct feed_source *type;
    void *source;
    size_t chunk_size;
    uint64_t offset;
    uint64_t ready;
    struct buffer chunk;
    bool ok;
    struct error err;
};

static void read_chunk(void *self)
{
    struct feed *feed = self;
    size_t size = feed->ready < feed->chunk_size ? (size_t)feed->ready : feed->chunk_size;
    feed->ok =
        feed->ok && feed->type->read(feed->source, feed->offset, size, &feed->chunk, &feed->err);
}

static void hand_over(void *self, void *data)
{
    struct feed *feed = self;
    (void)data;
    feed->errand = NULL;
    feed->phase = feed->ok && feed->chunk.size ? FEED_SENDING : FEED_OVER;
    feed->offset += feed->chunk.size;
    if (feed->ok)
        feed->events->chunk(feed->owner, &feed->chunk, feed->ready);
    else
        feed->events->failed(feed->owner, feed->err.text);
}

static void unreference(void *self)
{
    struct feed *feed = self;
    if (--feed->references)
        return;
    if (feed->type->free)
        feed->type->free(feed->source);
    buffer_free(&feed->chunk);
    free(feed);
}

void feed_nudge(struct feed *feed)
{
    static const struct errand_type reading = {read_chunk, hand_over, unreference};
    if (!feed || feed->phase != FEED_WAITING)
        return;
    enum input_state state = INPUT_READY;
    if (feed->type->check)
        state = feed->type->check(feed->source, feed->offset, &feed->ready, &feed->err);
    if (state == INPUT_WAIT)
        return;
    buffer_truncate(&feed->chunk, 0);
    feed->ok = state != INPUT_FAILED;
    if (state == INPUT_END) {
        hand_over(feed, NULL);
        return;
    }
    /* A failure goes through the errand too, so that the owner hears of it from the loop. */
    feed->phase = FEED_READING;
    feed->references++;
    feed->errand = errand_start(feed->loop, &reading, feed, feed);
}

void feed_drained(struct feed *feed)
{
    if (feed && feed->phase == FEED_SENDING)
        feed->phase = FEED_WAITING;
    feed_nudge(feed);
}

bool feed_is_over(const struct feed *feed)
{
    return feed->phase == FEED_OVER;
}

struct feed *feed_start(uv_loop_t *loop, const struct feed_source *type, void *source,
                        size_t chunk_size, const struct feed_events *events, void *owner)
{
    struct feed *feed = alloc_zeroed(1, sizeof *feed);
    *feed = (struct feed){.loop = loop,
                          .events = events,
                          .owner = owner,
                          .references = 1,
                          .type = type,
                          .source = source,
                          .chunk_size = chunk_size,
                          .ready = UINT64_MAX};
    feed_nudge(feed);
    return feed;
}

void feed_free(struct feed *feed)
{
    if (!feed)
        return;
    errand_abandon(feed->errand);
    unreference(feed);
}
