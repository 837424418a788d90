#include "clusrun/verbs/get/action.h"

#include "clusrun/action/dialogue.h"
#include "clusrun/model/meter.h"
#include "clusrun/verbs/get/unpack.h"
#include "common/alloc.h"
#include "common/errand.h"

#include <errno.h>
#include <stdlib.h>

enum {
    MOST_WAITING = 128 * 1024
};

/* One turn at the disk. The routine ends only after its last, so that none is ever abandoned. */
struct turn {
    struct unpack *unpack;
    struct buffer data;
    struct buffer reply;
    bool is_last;
    bool is_sound; /* in the last: the node has vouched for what it sent */
    bool is_complete;
    struct unpack_status status;
    bool ok;
    struct error err;
};

struct get_run {
    const struct get_plan *plan;
    struct place place;
    const struct action_events *events;
    void *owner;
    struct dialogue *dialogue;
    struct buffer waiting;
    bool is_busy;
    struct turn turn; /* the errand's while it is busy */
    uint64_t expected;
    uint64_t metered;

    bool has_ended;
    struct result result;
    bool link_broken;
    struct buffer note;
};

static void take_turn(void *data)
{
    struct turn *turn = data;
    if (turn->ok && turn->data.size && (!turn->is_last || turn->is_sound))
        turn->ok =
            unpack_feed(turn->unpack, turn->data.data, turn->data.size, &turn->reply, &turn->err);
    if (turn->ok && turn->is_sound)
        turn->ok = unpack_finish(turn->unpack, turn->is_complete, &turn->err);
    turn->status = unpack_status(turn->unpack);
    if (turn->is_last)
        unpack_free(turn->unpack);
}

static void feed_meter(struct get_run *run)
{
    struct meter *meter = run->plan->meter;
    const struct unpack_status *status = &run->turn.status;
    uint64_t expected = status->expected_bytes > status->stored_bytes ? status->expected_bytes
                                                                      : status->stored_bytes;
    meter_expect(meter, expected - run->expected);
    meter_advance(meter, status->stored_bytes - run->metered);
    run->expected = expected;
    run->metered = status->stored_bytes;
    if (run->turn.is_last)
        meter_withdraw(meter, run->expected - run->metered);
}

const char *get_output_error(int code)
{
    if (code == ENOSPC || code == EDQUOT || code == EROFS || code == EIO || code == EFBIG)
        return RESULT_NOT_STORED ": the files cannot be written here";
    return NULL;
}

static void report(struct get_run *run)
{
    const struct unpack_status *status = &run->turn.status;
    struct result result = run->result;
    if (!run->turn.ok)
        result = (struct result){.state = STATE_FAILED,
                                 .error = run->turn.err.text,
                                 .output_error = get_output_error(run->turn.err.code)};
    if (result.state == STATE_OK && status->skipped_files)
        buffer_format(&run->note, "equal already, and not fetched: %zu of %zu files",
                      status->skipped_files, status->skipped_files + status->files);
    if (result.state == STATE_OK && status->special_files)
        buffer_format(&run->note, "%sdevices and pipes left out: %zu", run->note.size ? "; " : "",
                      status->special_files);
    result.note = run->note.data;
    run->events->ended(run->owner, &result, run->link_broken);
}

static void start_turn(struct get_run *run);

static void on_turn_over(void *self, void *data)
{
    struct get_run *run = self;
    struct turn *turn = data;
    run->is_busy = false;
    feed_meter(run);
    if (turn->is_last) {
        report(run);
        return;
    }
    if (!turn->ok) {
        dialogue_abort(run->dialogue, STATE_FAILED, turn->err.text);
    } else if (!run->has_ended) {
        dialogue_send(run->dialogue, turn->reply.data, turn->reply.size);
        if (turn->status.has_records)
            dialogue_end_input(run->dialogue);
    }
    buffer_free(&turn->reply);
    start_turn(run);
    dialogue_nudge(run->dialogue);
}

static void keep_turn(void *data)
{
    (void)data;
}

static void start_turn(struct get_run *run)
{
    static const struct errand_type type = {take_turn, on_turn_over, keep_turn};
    struct turn *turn = &run->turn;
    if (run->is_busy || !(run->waiting.size || run->has_ended))
        return;
    struct buffer spent = turn->data;
    buffer_truncate(&spent, 0);
    turn->data = run->waiting;
    run->waiting = spent;

    const struct result *result = &run->result;
    turn->is_last = run->has_ended;
    turn->is_complete = run->has_ended && result->state == STATE_OK;
    turn->is_sound = turn->is_complete || (run->has_ended && dialogue_is_confirmed(run->dialogue) &&
                                           result->exit == GET_STATUS_INCOMPLETE);
    run->is_busy = true;
    (void)errand_start(run->place.loop, &type, turn, run);
}

static void on_begun(void *self)
{
    struct get_run *run = self;
    dialogue_say(run->dialogue, get_piece(run->plan));
}

static bool on_data(void *self, const char *data, size_t size)
{
    struct get_run *run = self;
    buffer_add(&run->waiting, data, size);
    start_turn(run);
    return run->waiting.size < MOST_WAITING;
}

static bool on_remark(void *self, const char *data, size_t size)
{
    struct get_run *run = self;
    return run->events->output(run->owner, STREAM_ERR, data, size);
}

static void on_ended(void *self, const struct result *result, bool link_broken)
{
    struct get_run *run = self;
    run->has_ended = true;
    run->result = *result;
    run->link_broken = link_broken;
    start_turn(run);
}

static void *start(const struct action *action, const struct place *place,
                   const struct action_events *events, void *owner)
{
    static const struct dialogue_events dialogue_events = {
        .begun = on_begun, .data = on_data, .remark = on_remark, .ended = on_ended};
    struct get_run *run = alloc_zeroed(1, sizeof *run);
    *run = (struct get_run){
        .plan = action->plan, .place = *place, .events = events, .owner = owner, .turn.ok = true};
    run->dialogue = dialogue_start(place, &action->command, &dialogue_events, run);
    run->turn.unpack = unpack_new(run->plan, place->task->rank, dialogue_stage(run->dialogue));
    return run;
}

static void nudge(void *self)
{
    struct get_run *run = self;
    if (run->waiting.size < MOST_WAITING)
        dialogue_nudge(run->dialogue);
}

static void stop(void *self, enum state state, const char *cause)
{
    struct get_run *run = self;
    dialogue_abort(run->dialogue, state, cause);
}

static void release(void *self)
{
    struct get_run *run = self;
    dialogue_close(run->dialogue);
    buffer_free(&run->waiting);
    buffer_free(&run->turn.data);
    buffer_free(&run->turn.reply);
    buffer_free(&run->note);
    free(run);
}

static void free_plan(void *self)
{
    struct get_plan *plan = self;
    strlist_free(&plan->sources);
    strlist_free(&plan->node_folders);
    free(plan->directory);
    free(plan);
}

const struct action_type get_action = {
    .start = start,
    .nudge = nudge,
    .stop = stop,
    .close = release,
    .free_plan = free_plan,
    .descriptors = 4, /* DIR/NODE, its stage, a file, and the notes */
};
