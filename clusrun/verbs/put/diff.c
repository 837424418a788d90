/*
 * `put --diff` on one node. After the survey it takes one entry at a time, so memory holds one
 * file: it asks for the node's copy, has an errand write the difference, and passes that on as
 * stdout.
 */
#include "clusrun/verbs/put/put.h"

#include "clusrun/action/dialogue.h"
#include "clusrun/verbs/put/difference.h"
#include "common/alloc.h"
#include "common/errand.h"
#include "common/quote.h"
#include "common/text.h"

#include <stdlib.h>

/* One task's part. */
struct diff_task {
    const struct place *place;
    const struct action_events *events;
    void *owner;
    struct dialogue *dialogue;
    struct put *put;

    size_t next;              /* the first entry that has not been taken */
    struct difference *asked; /* the node is telling what it has there */
    struct errand *errand;
    bool is_paused;   /* until there is room for output */
    char *unreadable; /* the first such path */
};

static void on_written(void *self, void *written);

static void write_difference(struct diff_task *task, struct difference *difference)
{
    static const struct errand_type type = {difference_write, on_written, difference_free};
    if (difference->old_kind != OLD_UNREADABLE)
        task->place->changes->would_change = true;
    else if (!task->unreadable)
        task->unreadable = alloc_text(difference->path.data);
    task->errand = errand_start(task->place->loop, &type, difference, task);
}

static void ask_for_old(struct diff_task *task, size_t index, struct difference *difference)
{
    struct buffer piece = {0};
    buffer_add_text(&piece, "peek");
    layout_add_word(&piece, put_layout(task->put), index);
    buffer_format(&piece, " %d", difference->shows_content ? DIFFERENCE_LARGEST_TEXT + 1 : 0);
    task->asked = difference;
    dialogue_say(task->dialogue, buffer_take(&piece));
}

static void finish(struct diff_task *task)
{
    struct buffer piece = {0};
    if (task->unreadable) {
        buffer_add_text(&piece, "fail 'cannot read, and so cannot compare, '");
        quote_word(&piece, task->unreadable);
    } else {
        buffer_add_text(&piece, "finish");
    }
    dialogue_say(task->dialogue, buffer_take(&piece));
}

static void take_next(struct diff_task *task)
{
    const struct layout *layout = put_layout(task->put);
    while (task->next < layout->tree->count) {
        size_t index = task->next++;
        struct difference *difference = difference_new(task->put, index);
        if (!difference)
            continue;
        if (difference->old_kind == OLD_EQUAL || S_ISDIR(difference->entry->mode) ||
            !layout_is_present(layout, difference->entry->parent))
            write_difference(task, difference);
        else
            ask_for_old(task, index, difference);
        return;
    }
    finish(task);
}

static void on_written(void *self, void *written)
{
    struct diff_task *task = self;
    const struct difference *difference = written;
    task->errand = NULL;
    if (*difference->err.text) {
        dialogue_stop(task->dialogue, STATE_FAILED, difference->err.text);
        return;
    }
    task->is_paused = !task->events->output(task->owner, STREAM_OUT, difference->output.data,
                                            difference->output.size);
    if (!task->is_paused)
        take_next(task);
}

static void hear_old(struct diff_task *task, const char *line)
{
    struct difference *difference = task->asked;
    const char *link = text_after(line, "link ");
    if (link) {
        difference->old_kind = OLD_LINK;
        buffer_add_text(&difference->old, link);
    } else if (strcmp(line, "file") == 0) {
        difference->old_kind = OLD_FILE;
    } else if (strcmp(line, "unreadable") == 0) {
        difference->old_kind = OLD_UNREADABLE;
    } else if (strcmp(line, "done") == 0) {
        task->asked = NULL;
        write_difference(task, difference);
    }
}

static void on_line(void *self, const char *line)
{
    struct diff_task *task = self;
    if (task->asked) {
        hear_old(task, line);
    } else if (!put_is_ready(task->put)) {
        char *piece = put_hear(task->put, line);
        if (piece)
            dialogue_say(task->dialogue, piece);
        else if (put_is_ready(task->put))
            take_next(task);
    }
}

static bool on_data(void *self, const char *data, size_t size)
{
    const struct diff_task *task = self;
    if (task->asked && task->asked->old.size <= DIFFERENCE_LARGEST_TEXT)
        buffer_add(&task->asked->old, data, size);
    return true;
}

static void stop_writing(struct diff_task *task)
{
    errand_abandon(task->errand);
    task->errand = NULL;
    task->is_paused = false;
}

/* Nothing was changed, so nothing is in doubt however it has ended. */
static void conclude(void *self, struct result *result)
{
    stop_writing(self);
    if (result->state == STATE_LOST)
        result->state = STATE_FAILED;
    result->still_running = false;
}

static void free_task(void *self)
{
    struct diff_task *task = self;
    stop_writing(task);
    difference_free(task->asked);
    put_free(task->put);
    free(task->unreadable);
    free(task);
}

static void *start(const struct action *action, const struct place *place,
                   const struct action_events *events, void *owner)
{
    static const struct dialogue_type type = {
        .line = on_line, .data = on_data, .conclude = conclude, .free = free_task};
    struct diff_task *task = alloc_zeroed(1, sizeof *task);
    *task = (struct diff_task){.place = place, .events = events, .owner = owner};
    task->dialogue = dialogue_start(place, &action->command, &type, task, events, owner);
    task->put = put_new(action->plan, place->task, dialogue_stage(task->dialogue));
    dialogue_say(task->dialogue, put_first_piece(task->put));
    return task;
}

static void nudge(void *self)
{
    struct diff_task *task = self;
    if (task->is_paused) {
        task->is_paused = false;
        take_next(task);
    }
    dialogue_nudge(task->dialogue);
}

static void stop(void *self, enum state state, const char *cause)
{
    struct diff_task *task = self;
    stop_writing(task);
    dialogue_stop(task->dialogue, state, cause);
}

static void close_task(void *self)
{
    const struct diff_task *task = self;
    dialogue_close(task->dialogue);
}

const struct action_type put_diff_action = {
    .start = start,
    .nudge = nudge,
    .stop = stop,
    .close = close_task,
    .free_plan = put_plan_free,
    .descriptors = 2,
};
