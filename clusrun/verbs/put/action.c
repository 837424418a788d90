#include "clusrun/verbs/put/action.h"

#include "clusrun/action/pump.h"
#include "clusrun/model/meter.h"
#include "clusrun/verbs/put/pack.h"
#include "clusrun/verbs/put/put.h"
#include "common/alloc.h"

#include <stdlib.h>

struct put_run {
    struct put_plan *plan;
    struct place place;
    const struct action_events *events;
    void *owner;
    struct dialogue *dialogue;
    struct put *put;
    struct pump *pump;
    struct pack *pack; /* the pump's */
    uint64_t metered;
    uint64_t forgone;
    char *note;
};

static bool read_pack(void *pack, size_t size, struct buffer *out, struct error *err)
{
    return pack_read(pack, size, out, err);
}

static void free_pack(void *pack)
{
    pack_free(pack);
}

static void send_seal(struct put_run *run)
{
    struct buffer part = {0};
    pack_begin_seal(run->pack, &part);
    dialogue_send(run->dialogue, part.data, part.size);
    buffer_truncate(&part, 0);
    pack_end_seal(dialogue_input_sum(run->dialogue), &part);
    dialogue_send(run->dialogue, part.data, part.size);
    dialogue_end_input(run->dialogue);
    buffer_free(&part);
}

static void on_sent(void *self, bool is_last)
{
    struct put_run *run = self;
    meter_advance(run->plan->meter, pack_progress(run->pack) - run->metered);
    run->metered = pack_progress(run->pack);
    if (is_last)
        send_seal(run);
}

static void on_begun(void *self)
{
    struct put_run *run = self;
    dialogue_say(run->dialogue, put_first_piece(run->put));
}

static void on_drained(void *self)
{
    struct put_run *run = self;
    pump_drained(run->pump);
}

static void on_line(void *self, const char *line)
{
    static const struct pump_source source = {read_pack, free_pack};
    struct put_run *run = self;
    char *piece = put_hear(run->put, line);
    if (piece) {
        dialogue_say(run->dialogue, piece);
    } else if (put_awaits_archive(run->put) && !run->pump) {
        run->forgone = put_equal_bytes(run->put);
        meter_withdraw(run->plan->meter, run->forgone);
        run->pack = pack_new(put_layout(run->put));
        run->pump = pump_start(&run->place, run->dialogue, &source, run->pack, on_sent, run);
    }
}

static bool on_remark(void *self, const char *data, size_t size)
{
    struct put_run *run = self;
    return run->events->output(run->owner, STREAM_ERR, data, size);
}

static void on_ended(void *self, const struct result *ending, bool link_broken)
{
    struct put_run *run = self;
    const struct put_plan *plan = run->plan;
    struct result result = *ending;
    pump_free(run->pump);
    run->pump = NULL;
    meter_withdraw(run->plan->meter, plan->tree.bytes - run->metered - run->forgone);
    if (result.state == STATE_OK)
        result.note = run->note = put_describe(run->put);
    run->events->ended(run->owner, &result, link_broken);
}

static void *start(const struct action *action, const struct place *place,
                   const struct action_events *events, void *owner)
{
    static const struct dialogue_events dialogue_events = {.begun = on_begun,
                                                           .drained = on_drained,
                                                           .line = on_line,
                                                           .remark = on_remark,
                                                           .ended = on_ended};
    struct put_run *run = alloc_zeroed(1, sizeof *run);
    *run =
        (struct put_run){.plan = action->plan, .place = *place, .events = events, .owner = owner};
    run->dialogue = dialogue_start(place, &action->command, &dialogue_events, run);
    run->put = put_new(run->plan, dialogue_stage(run->dialogue));
    return run;
}

static void nudge(void *self)
{
    struct put_run *run = self;
    dialogue_nudge(run->dialogue);
}

static void stop(void *self, enum state state, const char *cause)
{
    struct put_run *run = self;
    dialogue_stop(run->dialogue, state, cause);
}

static void release(void *self)
{
    struct put_run *run = self;
    pump_free(run->pump);
    put_free(run->put);
    dialogue_close(run->dialogue);
    free(run->note);
    free(run);
}

static void on_never_started(const struct action *action)
{
    const struct put_plan *plan = action->plan;
    meter_withdraw(plan->meter, plan->tree.bytes);
}

static void free_plan(void *self)
{
    struct put_plan *plan = self;
    tree_clear(&plan->tree);
    free(plan->target);
    free(plan);
}

const struct action_type put_action = {
    .start = start,
    .nudge = nudge,
    .stop = stop,
    .close = release,
    .on_never_started = on_never_started,
    .free_plan = free_plan,
    .descriptors = 1,
};
