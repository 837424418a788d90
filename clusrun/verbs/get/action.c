#include "clusrun/verbs/get/get.h"

#include "clusrun/action/dialogue.h"
#include "clusrun/action/large_copy.h"
#include "clusrun/action/remote.h"
#include "clusrun/model/meter.h"
#include "clusrun/transport/transport.h"
#include "clusrun/verbs/get/unpack.h"
#include "common/alloc.h"
#include "common/clock.h"
#include "common/embed.h"
#include "common/errand.h"
#include "common/text.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

EMBED_SCRIPT(get_script);
EMBED_SCRIPT(get_checksum_script);

enum {
    MOST_WAITING = 128 * 1024,
    BULK_KIB = 64 << 10 /* ssh's faster cipher then repays a second login: see tests/bench */
};

/*
 * Data that is written to disk in one go, on another thread. The action ends only after the last
 * batch, so none is ever abandoned.
 */
struct get_batch {
    struct unpack *unpack;
    struct buffer data;
    struct buffer reply;
    bool is_last;
    bool is_sound;    /* in the last batch: the node has confirmed what it sent */
    bool is_complete; /* and it has left no file out */
    struct unpack_status status;
    bool ok;
    struct error err;
};

/* One task's part. */
struct get_task {
    const struct get_plan *plan;
    const struct command *command;
    struct place place; /* with the link of `faster`, once that is open */
    const struct action_events *events;
    void *owner;
    struct dialogue *dialogue;
    bool has_data;
    struct connection *faster;
    bool awaits_faster; /* the first dialogue is paused meanwhile, and goes on if the login fails */
    struct buffer waiting; /* for the next batch */
    bool is_busy;
    struct get_batch batch; /* only the other thread uses it while `is_busy` */
    uint64_t expected;      /* these two are what the meter has been told */
    uint64_t metered;

    bool has_ended;
    struct result result;
    bool link_broken;
    struct buffer note;
};

static void store_batch(void *data)
{
    struct get_batch *batch = data;
    if (batch->ok && batch->data.size && (!batch->is_last || batch->is_sound))
        batch->ok = unpack_feed(batch->unpack, batch->data.data, batch->data.size, &batch->reply,
                                &batch->err);
    if (batch->ok && batch->is_sound)
        batch->ok = unpack_finish(batch->unpack, batch->is_complete, &batch->err);
    batch->status = unpack_status(batch->unpack);
    if (batch->is_last)
        unpack_free(batch->unpack);
}

static void update_meter(struct get_task *task)
{
    struct meter *meter = task->plan->meter;
    const struct unpack_status *status = &task->batch.status;
    uint64_t expected = status->expected_bytes > status->stored_bytes ? status->expected_bytes
                                                                      : status->stored_bytes;
    meter_expect(meter, expected - task->expected);
    meter_advance(meter, status->stored_bytes - task->metered);
    task->expected = expected;
    task->metered = status->stored_bytes;
    if (task->batch.is_last)
        meter_withdraw(meter, task->expected - task->metered);
}

const char *get_output_error(int code)
{
    if (code == ENOSPC || code == EDQUOT || code == EROFS || code == EIO || code == EFBIG)
        return RESULT_NOT_STORED ": the files cannot be written here";
    return NULL;
}

static void report(struct get_task *task)
{
    const struct unpack_status *status = &task->batch.status;
    struct result result = task->result;
    if (!task->batch.ok)
        result = (struct result){.state = STATE_FAILED,
                                 .error = task->batch.err.text,
                                 .output_error = get_output_error(task->batch.err.code)};
    if (result.state == STATE_OK && status->skipped_files)
        buffer_format(&task->note, "equal already, and not fetched: %zu of %zu files",
                      status->skipped_files, status->skipped_files + status->files);
    if (result.state == STATE_OK && status->special_files)
        buffer_format(&task->note, "%sdevices and pipes left out: %zu", task->note.size ? "; " : "",
                      status->special_files);
    if (result.state == STATE_OK && task->plan->newer_than && !status->has_any)
        buffer_add_text(&task->note, "no file is new enough");
    result.note = task->note.data;
    task->events->ended(task->owner, &result, task->link_broken);
}

static void start_batch(struct get_task *task);

static void on_batch_stored(void *self, void *data)
{
    struct get_task *task = self;
    struct get_batch *batch = data;
    task->is_busy = false;
    update_meter(task);
    if (batch->is_last) {
        report(task);
        return;
    }
    if (!batch->ok) {
        dialogue_abort(task->dialogue, STATE_FAILED, batch->err.text);
    } else if (!task->has_ended) {
        dialogue_send(task->dialogue, batch->reply.data, batch->reply.size);
        if (batch->status.has_records)
            dialogue_end_input(task->dialogue);
    }
    buffer_free(&batch->reply);
    start_batch(task);
    dialogue_nudge(task->dialogue);
}

static void start_batch(struct get_task *task)
{
    static const struct errand_type type = {store_batch, on_batch_stored, NULL};
    struct get_batch *batch = &task->batch;
    if (task->is_busy || task->awaits_faster || !(task->waiting.size || task->has_ended))
        return;
    struct buffer spent = batch->data;
    buffer_truncate(&spent, 0);
    batch->data = task->waiting;
    task->waiting = spent;

    const struct result *result = &task->result;
    batch->is_last = task->has_ended;
    batch->is_complete = task->has_ended && result->state == STATE_OK;
    batch->is_sound =
        batch->is_complete || (task->has_ended && dialogue_is_confirmed(task->dialogue) &&
                               result->exit == GET_STATUS_INCOMPLETE);
    task->is_busy = true;
    (void)errand_start(task->place.loop, &type, batch, task);
}

static void start_dialogue(struct get_task *task);

static void on_faster_opened(void *self)
{
    struct get_task *task = self;
    task->awaits_faster = false;
    dialogue_close(task->dialogue);
    unpack_free(task->batch.unpack);
    buffer_free(&task->waiting);
    task->place.link = connection_link(task->faster);
    task->place.link_is_shared = false;
    start_dialogue(task);
}

static void do_without_faster(struct get_task *task)
{
    if (!task->awaits_faster)
        return;
    task->awaits_faster = false;
    connection_close(task->faster);
    task->faster = NULL;
    start_batch(task);
}

static void on_faster_failed(void *self, const struct link_failure *failure)
{
    (void)failure;
    do_without_faster(self);
}

/* The first record tells the size. With --checksum, little of that may have to come. */
static void seek_faster(struct get_task *task)
{
    static const struct link_events events = {on_faster_opened, on_faster_failed};
    const struct place *place = &task->place;
    const char *kibibytes = text_after(buffer_text(&task->waiting), "k ");
    if (kibibytes && strtoull(kibibytes, NULL, 10) >= BULK_KIB && !task->plan->checksum &&
        place->dialer)
        task->faster =
            connection_open_faster(place->dialer, place->task->node, place->link, &events, task);
    task->awaits_faster = task->faster != NULL;
}

static bool takes_more(const struct get_task *task)
{
    return task->waiting.size < MOST_WAITING && !task->awaits_faster;
}

static bool on_data(void *self, const char *data, size_t size)
{
    struct get_task *task = self;
    buffer_add(&task->waiting, data, size);
    if (!task->has_data)
        seek_faster(task);
    task->has_data = true;
    start_batch(task);
    return takes_more(task);
}

static bool on_output(void *self, enum stream stream, const char *data, size_t size)
{
    struct get_task *task = self;
    return task->events->output(task->owner, stream, data, size);
}

static void on_ended(void *self, const struct result *result, bool link_broken)
{
    struct get_task *task = self;
    task->has_ended = true;
    task->result = *result;
    task->link_broken = link_broken;
    do_without_faster(task);
    start_batch(task);
}

static char *get_piece(const struct get_plan *plan)
{
    struct buffer piece = {0};
    buffer_format(&piece, "large=%d parents=%s age=", LARGE_COPY_BYTES / 1024,
                  plan->parents ? "y" : "");
    /* An age, since the node's clock may differ. It is rounded up, and so is the time on the way.
     */
    int64_t age = clock_wall_ms() - plan->newer_than;
    if (plan->newer_than)
        buffer_format(&piece, "%" PRId64, age > 0 ? age / 1000 + 2 : 2);
    buffer_format(&piece, "; need tar%s; set --", plan->checksum ? " sha256sum find" : "");
    for (size_t i = 0; i < plan->sources.count; i++)
        remote_add_path(&piece, plan->sources.items[i]);
    buffer_format(&piece, "; %s%s%ssend answer \"$@\"; finish $?", large_copy_functions(),
                  get_script, plan->checksum ? get_checksum_script : "");
    return buffer_take(&piece);
}

static void start_dialogue(struct get_task *task)
{
    static const struct dialogue_type type = {.data = on_data};
    static const struct action_events events = {on_output, on_ended};
    task->dialogue = dialogue_start(&task->place, task->command, &type, task, &events, task);
    dialogue_say(task->dialogue, get_piece(task->plan));
    task->batch.unpack =
        unpack_new(task->plan, task->place.task->rank, dialogue_stage(task->dialogue));
}

static void *start(const struct action *action, const struct place *place,
                   const struct action_events *events, void *owner)
{
    struct get_task *task = alloc_zeroed(1, sizeof *task);
    *task = (struct get_task){.plan = action->plan,
                              .command = &action->command,
                              .place = *place,
                              .events = events,
                              .owner = owner,
                              .batch.ok = true};
    start_dialogue(task);
    return task;
}

static void nudge(void *self)
{
    struct get_task *task = self;
    if (takes_more(task))
        dialogue_nudge(task->dialogue);
}

static void stop(void *self, enum state state, const char *cause)
{
    struct get_task *task = self;
    do_without_faster(task);
    dialogue_abort(task->dialogue, state, cause);
}

static void release(void *self)
{
    struct get_task *task = self;
    dialogue_close(task->dialogue);
    connection_close(task->faster);
    buffer_free(&task->waiting);
    buffer_free(&task->batch.data);
    buffer_free(&task->batch.reply);
    buffer_free(&task->note);
    free(task);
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
