#include "clusrun/verbs/job/action.h"

#include "clusrun/action/mark.h"
#include "clusrun/action/sequence.h"
#include "clusrun/verbs/get/get.h"
#include "clusrun/verbs/job/stop.h"
#include "common/alloc.h"
#include "common/errand.h"

#include <stdlib.h>
#include <string.h>

/* The context of one task's sequence, whose position is an index into the plan's parts. */
struct job_task {
    const struct job_plan *plan;
    struct place place;
    const struct action_events *events;
    void *owner;
    struct sequence *sequence;
    struct sequence_state *state;

    bool *has_passed;   /* by part */
    const char **stale; /* by part: its file's fingerprint from before the job, if unchanged */

    struct buffer held_output; /* the job's last bytes, which may begin the end mark */
    bool has_end_mark;
    int marked_status;

    struct job_stop *stop;
    bool has_run;
    bool job_was_stopped;
    bool may_still_run;       /* on a node that did not confirm the stop */
    struct error undelivered; /* written by the thread that runs deliver() */
};

static const struct job_part *current_part(const struct job_task *task)
{
    return &task->plan->parts[task->state->position];
}

static const char *cause_of(const struct result *result)
{
    return result->error ? result->error : state_name(result->state);
}

static void add_error(struct sequence_state *state, const char *label, const char *cause)
{
    struct error all;
    const char *earlier = state->result.error;
    error_set(&all, "%s%s%s: %s", earlier ? earlier : "", earlier ? "; " : "", label, cause);
    state->result.error = strlist_keep(&state->texts, all.text);
}

/* A job whose files were not copied is not ok, though its exit status stays in the result. */
static void add_failure(struct job_task *task, enum state state, const char *label,
                        const char *cause)
{
    add_error(task->state, label, cause);
    task->state->has_failed = true;
    if (!task->has_run || task->state->result.state == STATE_OK)
        task->state->result.state = state;
}

static bool after_staging(void *self, const struct result *result)
{
    struct job_task *task = self;
    const struct job_part *part = current_part(task);
    task->has_passed[task->state->position] = result->state == STATE_OK;
    if (result->state != STATE_OK && part->kind != PART_UNSTAGE)
        add_failure(task, result->state == STATE_CANCELLED ? STATE_CANCELLED : STATE_FAILED,
                    part->label, cause_of(result));
    if (part->kind == PART_STAGE_OUT && result->output_error)
        result_lose_output(&task->state->result,
                           strlist_keep(&task->state->texts, result->output_error));
    return result->state == STATE_OK;
}

static bool take_fingerprint(void *self, enum stream stream, const char *data, size_t size)
{
    struct job_task *task = self;
    if (stream != STREAM_OUT)
        return task->events->output(task->owner, stream, data, size);
    char *line = alloc_bytes(data, size);
    size_t index = strtoul(line, NULL, 10);
    if (index < task->plan->count && current_part(task)->kind == PART_BEFORE)
        task->stale[index] = strlist_keep(&task->state->texts, line);
    else if (index < task->plan->count && task->stale[index] &&
             strcmp(task->stale[index], line) != 0)
        task->stale[index] = NULL;
    free(line);
    return true;
}

/* Skipping the job or a file to stage out is a failure, unless an earlier failure explains it. */
static bool before_required(void *self, bool is_due)
{
    struct job_task *task = self;
    const struct sequence_state *state = task->state;
    if (!is_due && !state->has_failed)
        add_failure(task, state->stop_cause ? state->stopped_as : STATE_FAILED,
                    current_part(task)->label,
                    task->has_run       ? "not done; the file is still on the node"
                    : state->stop_cause ? state->stop_cause
                                        : "the connection broke");
    return is_due;
}

static bool pass_held_output(struct job_task *task, size_t size)
{
    if (!size)
        return true;
    bool has_room = task->events->output(task->owner, STREAM_OUT, task->held_output.data, size);
    buffer_consume(&task->held_output, size);
    return has_room;
}

/* Passes the job's output on, but for the mark in which the launcher prints its exit status. */
static bool take_job_output(void *self, enum stream stream, const char *data, size_t size)
{
    struct job_task *task = self;
    if (stream != STREAM_OUT)
        return task->events->output(task->owner, stream, data, size);
    bool has_room = true;
    buffer_add(&task->held_output, data, size);
    for (;;) {
        struct mark mark = mark_find(&task->held_output, task->plan->token);
        bool is_end = mark.kind == MARK_STARTED;
        has_room &= pass_held_output(task, mark.before + (is_end ? 0 : mark.size));
        if (!is_end)
            return has_room;
        buffer_consume(&task->held_output, mark.size);
        task->has_end_mark = true;
        task->marked_status = (int)(mark.pid & UINT8_MAX);
    }
}

/*
 * The status that the launcher printed counts, since a forced command can hide the session's.
 * Returns true even if the job has failed, because its files are still staged out and deleted.
 */
static bool after_job(void *self, const struct result *ending)
{
    struct job_task *task = self;
    struct result *result = &task->state->result;
    (void)pass_held_output(task, task->held_output.size);
    task->has_run = task->has_passed[task->state->position] = true;
    task->job_was_stopped = ending->state == STATE_TIMEOUT || ending->state == STATE_CANCELLED;
    *result = result_copy(ending, &task->state->texts);
    if (task->has_end_mark && (ending->state == STATE_OK || ending->state == STATE_FAILED)) {
        result->exit = task->marked_status;
        result->state = current_part(task)->action.command.ok_codes[task->marked_status]
                            ? STATE_OK
                            : STATE_FAILED;
    } else if (ending->state == STATE_OK) {
        result->state = STATE_FAILED;
        result->has_exit = false;
        result->error = "the node's shell ended without confirming that the job ran";
    }
    return true;
}

static bool before_stop(void *self, bool is_due)
{
    struct job_task *task = self;
    if (task->job_was_stopped && (task->state->link_broken || task->state->result.still_running))
        task->place.link = NULL; /* a node that does not answer is not waited for twice */
    return is_due && task->job_was_stopped;
}

static void start_stop(void *self)
{
    struct job_task *task = self;
    task->stop = job_stop_start(&current_part(task)->action, &task->plan->held, &task->place,
                                task->sequence);
}

static bool after_stop(void *self, const struct result *result)
{
    struct job_task *task = self;
    task->may_still_run = result->state != STATE_OK;
    if (task->may_still_run)
        add_error(task->state, current_part(task)->label, cause_of(result));
    return true;
}

static bool if_job_ran(void *self, bool is_due)
{
    const struct job_task *task = self;
    return is_due && task->has_run;
}

static bool before_stage_out(void *self, bool is_due)
{
    struct job_task *task = self;
    if (!before_required(task, if_job_ran(task, is_due)))
        return false;
    if (task->stale[task->state->position])
        add_failure(task, STATE_FAILED, current_part(task)->label,
                    "the node's file is from before the job, which did not write it");
    return !task->stale[task->state->position];
}

/* On another thread: moves the files that have arrived to their targets. */
static void deliver(void *self)
{
    struct job_task *task = self;
    for (size_t i = 0; i < task->plan->count; i++) {
        const struct job_part *part = &task->plan->parts[i];
        struct error err;
        if (part->kind != PART_STAGE_OUT || !task->has_passed[i] ||
            delivery_make(&part->delivery, &err))
            continue;
        if (*task->undelivered.text)
            error_wrap(&task->undelivered, "%s; also", err.text);
        else
            task->undelivered = err;
        if (get_output_error(err.code))
            task->undelivered.code = err.code;
    }
}

static void on_delivered(void *self, void *data)
{
    const struct job_task *task = self;
    (void)data;
    sequence_next(task->sequence, &(struct result){.state = STATE_OK}, false);
}

/* It cannot be stopped, so the sequence ends after it and the task outlives the errand. */
static void start_delivery(void *self)
{
    static const struct errand_type type = {deliver, on_delivered, NULL};
    struct job_task *task = self;
    (void)errand_start(task->place.loop, &type, task, task);
}

static bool after_delivery(void *self, const struct result *ignored)
{
    struct job_task *task = self;
    struct result *result = &task->state->result;
    bool is_left = false;
    (void)ignored;
    /* Staged files stay behind if neither the job nor their removal came after them. */
    for (size_t i = 0; i < task->plan->count; i++)
        is_left = task->has_passed[i] ? task->plan->parts[i].kind == PART_STAGE_IN : is_left;
    if (is_left)
        add_failure(task, result->state, "left in the working directory",
                    "what had been staged in, as .staged-*");
    if (*task->undelivered.text)
        add_failure(task, STATE_FAILED, "staging out", task->undelivered.text);
    if (get_output_error(task->undelivered.code))
        result_lose_output(result, get_output_error(task->undelivered.code));
    result->still_running |= task->may_still_run;
    return true;
}

static void free_task(void *self)
{
    struct job_task *task = self;
    job_stop_close(task->stop);
    buffer_free(&task->held_output);
    free(task->has_passed);
    free(task->stale);
    free(task);
}

static const struct sequence_rule rules[] = {
    [PART_BEFORE] = {.when = WHEN_OK, .output = take_fingerprint, .after = after_staging},
    [PART_STAGE_IN] = {.when = WHEN_OK, .after = after_staging},
    [PART_UNSTAGE] = {.when = WHEN_FAILED, .after = after_staging},
    [PART_JOB] = {.when = WHEN_OK,
                  .before = before_required,
                  .output = take_job_output,
                  .after = after_job},
    [PART_STOP] = {.when = WHEN_ALWAYS,
                   .despite_stop = true,
                   .despite_lost_link = true,
                   .before = before_stop,
                   .start = start_stop,
                   .after = after_stop},
    [PART_AFTER] = {.when = WHEN_ALWAYS,
                    .before = if_job_ran,
                    .output = take_fingerprint,
                    .after = after_staging},
    [PART_STAGE_OUT] = {.when = WHEN_ALWAYS, .before = before_stage_out, .after = after_staging},
    [PART_DELETE] = {.when = WHEN_OK, .after = after_staging},
};

static void *start(const struct action *action, const struct place *place,
                   const struct action_events *events, void *owner)
{
    static const struct sequence_rule delivery = {.when = WHEN_ALWAYS,
                                                  .despite_stop = true,
                                                  .despite_lost_link = true,
                                                  .start = start_delivery,
                                                  .after = after_delivery};

    const struct job_plan *plan = action->plan;
    struct job_task *task = alloc_zeroed(1, sizeof *task);
    struct sequence *sequence = sequence_new(&task->place, events, owner, task, free_task);
    *task = (struct job_task){.plan = plan,
                              .place = *place,
                              .events = events,
                              .owner = owner,
                              .sequence = sequence,
                              .state = sequence_state(sequence),
                              .has_passed = alloc_zeroed(plan->count, sizeof *task->has_passed),
                              .stale = alloc_zeroed(plan->count, sizeof *task->stale)};
    for (size_t i = 0; i < plan->count; i++) {
        const struct sequence_rule *rule = &rules[plan->parts[i].kind];
        sequence_add(sequence, rule, rule->start ? NULL : &plan->parts[i].action);
    }
    sequence_add(sequence, &delivery, NULL);
    return sequence_start(sequence);
}

static void free_plan(void *self)
{
    struct job_plan *plan = self;
    for (size_t i = 0; i < plan->count; i++) {
        action_release(&plan->parts[i].action);
        delivery_release(&plan->parts[i].delivery);
        free(plan->parts[i].label);
    }
    free(plan->parts);
    free(plan);
}

const struct action_type job_action = {
    .start = start,
    .nudge = sequence_nudge,
    .stop = sequence_stop,
    .close = sequence_close,
    .free_plan = free_plan,
    .descriptors = 4,
    .extra_sessions = 1,
};
