#include "clusrun/action/pump.h"

#include "common/alloc.h"
#include "common/errand.h"

#include <stdlib.h>

/* Large pieces save hand-overs between threads, and all nodes together hold only so much. */
enum {
    SMALLEST_PIECE = 32 * 1024,
    LARGEST_PIECE = 512 * 1024,
    ALL_PIECES = 8 << 20
};

struct pump {
    uv_loop_t *loop;
    struct dialogue *dialogue;
    void (*sent)(void *owner, bool is_last);
    void *owner;
    struct errand *errand;
    unsigned holders; /* the owner, and an errand */
    bool is_over;

    /* An errand's while there is one. */
    const struct pump_source *type;
    void *source;
    size_t piece_size;
    struct buffer piece;
    bool ok;
    struct error err;
};

static void read_piece(void *data)
{
    struct pump *pump = data;
    buffer_truncate(&pump->piece, 0);
    pump->ok = pump->type->read(pump->source, pump->piece_size, &pump->piece, &pump->err);
}

static void send_piece(void *owner, void *data)
{
    (void)data;
    struct pump *pump = owner;
    pump->errand = NULL;
    pump->is_over = !pump->ok || !pump->piece.size;
    if (!pump->ok) {
        dialogue_stop(pump->dialogue, STATE_FAILED, pump->err.text);
        return;
    }
    dialogue_send(pump->dialogue, pump->piece.data, pump->piece.size);
    if (pump->is_over)
        dialogue_await_answer(pump->dialogue);
    if (pump->sent)
        pump->sent(pump->owner, pump->is_over);
}

static void let_go(void *data)
{
    struct pump *pump = data;
    if (--pump->holders)
        return;
    pump->type->free(pump->source);
    buffer_free(&pump->piece);
    free(pump);
}

void pump_drained(struct pump *pump)
{
    static const struct errand_type type = {read_piece, send_piece, let_go};
    if (!pump || pump->errand || pump->is_over)
        return;
    pump->holders++;
    pump->errand = errand_start(pump->loop, &type, pump, pump);
}

static size_t choose_piece_size(const struct place *place)
{
    size_t at_once = place->fanout < place->targets->count ? place->fanout : place->targets->count;
    size_t size = LARGEST_PIECE;
    while (size > SMALLEST_PIECE && size * at_once > ALL_PIECES)
        size /= 2;
    return size;
}

struct pump *pump_start(const struct place *place, struct dialogue *dialogue,
                        const struct pump_source *type, void *source,
                        void (*sent)(void *owner, bool is_last), void *owner)
{
    struct pump *pump = alloc_zeroed(1, sizeof *pump);
    *pump = (struct pump){.loop = place->loop,
                          .dialogue = dialogue,
                          .sent = sent,
                          .owner = owner,
                          .holders = 1,
                          .type = type,
                          .source = source,
                          .piece_size = choose_piece_size(place)};
    pump_drained(pump);
    return pump;
}

void pump_free(struct pump *pump)
{
    if (!pump)
        return;
    errand_abandon(pump->errand);
    let_go(pump);
}
