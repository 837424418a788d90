#include "clusrun/action/feed.h"

#include "common/alloc.h"
#include "common/errand.h"

#include <stdlib.h>

enum {
    PIECE_SIZE = 64 * 1024
};

enum feed_phase {
    FEED_WAITING,
    FEED_READING,
    FEED_SENDING,
    FEED_OVER
};

struct feed {
    uv_loop_t *loop;
    struct input *input;
    struct process *process;
    enum feed_phase phase;
    uint64_t offset;
    struct errand *errand;
    void (*failed)(void *owner, const char *cause);
    void *owner;
};

struct piece {
    const struct input *input;
    uint64_t offset;
    uint64_t ready; /* from there on */
    size_t size;
    struct buffer bytes;
    bool ok;
    struct error err;
};

static void read_piece(void *data)
{
    struct piece *piece = data;
    piece->ok = piece->ok &&
                input_read(piece->input, piece->offset, piece->size, &piece->bytes, &piece->err);
}

static void send_piece(void *owner, void *data)
{
    struct feed *feed = owner;
    struct piece *piece = data;
    feed->errand = NULL;
    feed->phase = piece->ok ? FEED_SENDING : FEED_OVER;
    feed->offset += piece->size;
    if (!piece->ok) {
        feed->failed(feed->owner, piece->err.text);
        return;
    }
    process_announce(feed->process, piece->ready);
    process_write(feed->process, piece->bytes.data, piece->bytes.size);
}

static void free_piece(void *data)
{
    struct piece *piece = data;
    buffer_free(&piece->bytes);
    free(piece);
}

void feed_retry(struct feed *feed)
{
    static const struct errand_type type = {read_piece, send_piece, free_piece};
    if (feed->phase != FEED_WAITING)
        return;
    struct piece *piece = alloc_zeroed(1, sizeof *piece);
    enum input_state state = input_check(feed->input, feed->offset, &piece->ready, &piece->err);
    if (state == INPUT_END) {
        feed->phase = FEED_OVER;
        process_end_input(feed->process);
    }
    if (state == INPUT_END || state == INPUT_WAIT) {
        free(piece);
        return;
    }
    /* A failure goes the same way round, so that it too comes from the loop. */
    piece->ok = state == INPUT_READY;
    piece->input = feed->input;
    piece->size = piece->ready < PIECE_SIZE ? (size_t)piece->ready : PIECE_SIZE;
    piece->offset = feed->offset;
    feed->phase = FEED_READING;
    feed->errand = errand_start(feed->loop, &type, piece, feed);
}

bool feed_is_over(const struct feed *feed)
{
    return feed->phase == FEED_OVER;
}

void feed_drained(struct feed *feed)
{
    if (feed->phase == FEED_SENDING)
        feed->phase = FEED_WAITING;
    feed_retry(feed);
}

struct feed *feed_start(uv_loop_t *loop, struct input *input, struct process *process,
                        void (*failed)(void *owner, const char *cause), void *owner)
{
    struct feed *feed = alloc_zeroed(1, sizeof *feed);
    *feed = (struct feed){
        .loop = loop, .input = input, .process = process, .failed = failed, .owner = owner};
    feed_retry(feed);
    return feed;
}

void feed_free(struct feed *feed)
{
    if (!feed)
        return;
    errand_abandon(feed->errand);
    free(feed);
}
