#include "clusrun/verbs/put/put.h"

#include "clusrun/action/dialogue.h"
#include "clusrun/model/meter.h"
#include "clusrun/verbs/put/pack.h"
#include "common/alloc.h"

#include <stdlib.h>
#include <string.h>

/* One task's part. */
struct put_task {
    struct put_plan *plan;
    struct node_changes *changes;
    struct dialogue *dialogue;
    struct put *put;
    struct pack *pack; /* the dialogue owns it */
    bool is_sealed;
    bool is_placing; /* the node has said that it begins to change what is there */
    uint64_t sent_bytes;
    uint64_t equal_bytes; /* of files that the node has already */
    char *note;
};

static void send_seal(struct put_task *task)
{
    struct buffer part = {0};
    pack_begin_seal(task->pack, &part);
    dialogue_send(task->dialogue, part.data, part.size);
    buffer_truncate(&part, 0);
    pack_end_seal(dialogue_input_sum(task->dialogue), &part);
    dialogue_send(task->dialogue, part.data, part.size);
    dialogue_end_input(task->dialogue);
    task->is_sealed = true;
    buffer_free(&part);
}

static void on_sent(void *self, bool is_last)
{
    struct put_task *task = self;
    meter_advance(task->plan->meter, pack_progress(task->pack) - task->sent_bytes);
    task->sent_bytes = pack_progress(task->pack);
    if (is_last)
        send_seal(task);
}

/* A node that was let finish its --validate after a stop would go on to place the files. */
static void note_progress(void *self, const char *line)
{
    struct put_task *task = self;
    task->is_placing |= strcmp(line, "placing") == 0;
    dialogue_allow_abort(task->dialogue, strcmp(line, "validating") == 0);
}

static void on_line(void *self, const char *line)
{
    static const struct feed_source source = {.read = pack_read, .free = pack_free};
    struct put_task *task = self;
    note_progress(task, line);
    char *piece = put_hear(task->put, line);
    if (piece && put_asks_for_archive(task->put)) {
        dialogue_say_before_input(task->dialogue, piece);
    } else if (piece) {
        dialogue_say(task->dialogue, piece);
    } else if (put_is_ready(task->put) && !task->pack) {
        task->equal_bytes = put_layout(task->put)->equal_bytes;
        meter_withdraw(task->plan->meter, task->equal_bytes);
        task->pack = pack_new(put_layout(task->put));
        dialogue_stream(task->dialogue, &source, task->pack);
    }
}

/* Where it cannot be told, as after a broken connection, the node counts as changed. */
static bool may_have_changed(const struct put_task *task)
{
    bool gave_up_in_time = dialogue_is_confirmed(task->dialogue) && !task->is_placing;
    return put_has_ordered_changes(task->put) && (!task->pack || task->is_sealed) &&
           !gave_up_in_time;
}

static void conclude(void *self, struct result *result)
{
    struct put_task *task = self;
    meter_withdraw(task->plan->meter,
                   put_layout(task->put)->tree->bytes - task->sent_bytes - task->equal_bytes);
    if (may_have_changed(task)) {
        task->changes->has_changed = true;
        task->changes->is_on_change_due |= task->plan->settings.on_change != NULL;
    }
    if (result->state == STATE_OK)
        result->note = task->note = put_describe(task->put);
}

static void free_task(void *self)
{
    struct put_task *task = self;
    put_free(task->put);
    free(task->note);
    free(task);
}

static void *start(const struct action *action, const struct place *place,
                   const struct action_events *events, void *owner)
{
    static const struct dialogue_type type = {.line = on_line,
                                              .late_line = note_progress,
                                              .sent = on_sent,
                                              .conclude = conclude,
                                              .free = free_task};
    struct put_task *task = alloc_zeroed(1, sizeof *task);
    task->plan = action->plan;
    task->changes = place->changes;
    /* A controller that was killed has left no word of what it changed. */
    task->changes->has_changed |= place->follows_doubt;
    task->dialogue = dialogue_start(place, &action->command, &type, task, events, owner);
    task->put = put_new(task->plan, place->task, dialogue_stage(task->dialogue));
    if (task->plan->filled) /* the plan could not tell how much this node gets */
        meter_expect(task->plan->meter, put_layout(task->put)->tree->bytes);
    dialogue_say(task->dialogue, put_first_piece(task->put));
    return task->dialogue;
}

static void on_never_started(const struct action *action)
{
    const struct put_plan *plan = action->plan;
    meter_withdraw(plan->meter, plan->tree.bytes);
}

const struct action_type put_action = {
    .start = start,
    .nudge = dialogue_nudge,
    .stop = dialogue_stop,
    .close = dialogue_close,
    .on_never_started = on_never_started,
    .free_plan = put_plan_free,
    .descriptors = 1,
};
