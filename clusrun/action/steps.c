#include "clusrun/action/steps.h"

#include "clusrun/action/input.h"
#include "clusrun/transport/local.h"
#include "common/alloc.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_STEP_DESCRIPTORS = 4 /* those of a script, which needs the most */
};

struct kept_memory {
    void *memory;
    void (*release)(void *memory);
};

struct steps {
    struct step *items;
    size_t count;
    size_t capacity;
    size_t main_count; /* those of `steps` */
    struct kept_memory *kept;
    size_t kept_count;
    size_t kept_capacity;
};

/* One task's part. */
struct steps_task {
    const struct steps *steps;
    const struct place *place;
    struct sequence *sequence;
    struct sequence_state *state;

    struct result outcome; /* of the node so far; a step of `on_failure` does not change it */
    size_t skipped; /* steps that were done in an earlier try, and are yet to be passed over */
    bool has_list_failed[WHEN_ALWAYS + 1];
    struct strlist notes;
    struct strlist needless; /* the names of the steps that a condition has left out */

    /* Of the step under way. */
    struct step_call call;
    struct action action;
    struct strlist environment;
    void (*on_recorded)(void *asker, bool is_stored);
    void *asker;
};

/* The first item of the sequence puts the task on record, and the last one sums it up. */
static const struct step *current(const struct steps_task *task)
{
    return &task->steps->items[task->state->position - 1];
}

static bool has_failed(const struct steps_task *task)
{
    return task->outcome.state != STATE_OK;
}

/* Gives a result the node's place in the steps. */
static struct result placed(const struct steps_task *task, struct result result)
{
    size_t last = task->steps->main_count - 1;
    result.steps_done = task->outcome.steps_done;
    result.step = task->steps->items[result.steps_done < last ? result.steps_done : last].name;
    result.output_open |= task->outcome.output_open;
    result.was_refused = result.was_called_off = false;
    return result;
}

/* What follows a failure is needed most when things go wrong, so it runs even without a record. */
static void on_recorded(void *self, bool is_stored)
{
    const struct steps_task *task = self;
    task->on_recorded(task->asker, is_stored || has_failed(task));
}

static void record(void *self, const struct result *of_step,
                   void (*then)(void *asker, bool is_stored), void *asker)
{
    struct steps_task *task = self;
    struct result so_far = placed(task, has_failed(task) ? task->outcome : *of_step);
    if (has_failed(task))
        so_far.note = "the steps that follow a failure were not finished";
    if (then) {
        task->on_recorded = then;
        task->asker = asker;
    }
    task->place->control->record_step(task->place->controlled, current(task)->name, &so_far,
                                      then ? on_recorded : NULL, task);
}

static void add_outcome_variables(struct steps_task *task)
{
    struct buffer reason = {0};
    if (has_failed(task))
        result_add_cause(&reason, &task->outcome);
    struct strlist *variables = &task->environment;
    strlist_free(variables);
    strlist_add_all(variables, &task->action.command.environment);
    strlist_adopt(variables, alloc_format("CLUSRUN_STEP=%s", placed(task, task->outcome).step));
    strlist_adopt(variables, alloc_format("CLUSRUN_STATE=%s", state_name(task->outcome.state)));
    strlist_adopt(variables, alloc_format("CLUSRUN_REASON=%s", buffer_text(&reason)));
    task->action.command.environment = *variables;
    buffer_free(&reason);
}

static void fail(struct steps_task *task, const struct result *result)
{
    task->outcome = placed(task, result_copy(result, &task->state->texts));
    task->state->has_failed = true;
}

static bool is_uncollected(const struct steps_task *task, const struct step *step)
{
    const struct result *earlier = task->place->earlier;
    return earlier && earlier->spool && step->when != WHEN_FAILED && !has_failed(task) &&
           earlier->steps_done == task->outcome.steps_done;
}

static bool is_next(struct steps_task *task, const struct step *step, bool is_due)
{
    if (step->when != WHEN_FAILED && task->skipped) {
        task->skipped--;
        return false;
    }
    if (task->place->targets->durability.only_collects && !is_uncollected(task, step)) {
        if (is_due && !has_failed(task))
            fail(task, &(struct result){.state = STATE_CANCELLED,
                                        .error = "the step is left to `resume`",
                                        .step_unsent = true});
        return false;
    }
    if (step->when == WHEN_OK && task->state->stop_cause && !has_failed(task)) {
        struct error cause;
        error_set(&cause, "%s before the step was sent", task->state->stop_cause);
        fail(task, &(struct result){
                       .state = task->state->stopped_as, .error = cause.text, .step_unsent = true});
    }
    /* Nothing may undo or undrain beside a step that is still at work. */
    return is_due && task->outcome.state != STATE_RUNNING && !task->has_list_failed[step->when];
}

static bool before_step(void *self, bool is_due)
{
    struct steps_task *task = self;
    const struct step *step = current(task);
    if (!is_next(task, step, is_due)) {
        action_skip(&step->action);
        return false;
    }
    const struct result *earlier = task->place->earlier;
    bool was_here = earlier && earlier->step && !has_failed(task) &&
                    earlier->steps_done == task->outcome.steps_done;
    bool is_unsettled = was_here && (earlier->is_waiting || result_is_in_doubt(earlier));
    /* A mended runbook may have put another step in the place of the one that failed. */
    bool has_run_before = was_here && !earlier->step_unsent &&
                          strcmp(earlier->step, placed(task, task->outcome).step) == 0;
    task->call = (struct step_call){.step = step,
                                    .earlier = is_unsettled ? earlier : NULL,
                                    .has_run_before = has_run_before,
                                    .follows_failure = has_failed(task),
                                    .is_tried_once = task->state->stop_cause ||
                                                     task->place->targets->durability.only_collects,
                                    .record = record,
                                    .context = task};
    task->action = (struct action){&step_action, &task->call, step->action.command, NULL};
    if (step->when != WHEN_OK && !step->action.command.raw)
        add_outcome_variables(task);
    return true;
}

/* Returns the text, which lasts until the close. */
static const char *describe_failure(struct steps_task *task, const struct step *step,
                                    const struct result *result)
{
    struct buffer text = {0};
    buffer_format(&text,
                  "the %s step %s was %s: ", step->when == WHEN_FAILED ? "on_failure" : "always",
                  step->name, result->state == STATE_FAILED ? "not ok" : state_name(result->state));
    result_add_cause(&text, result);
    const char *kept = strlist_keep(&task->state->texts, buffer_text(&text));
    buffer_free(&text);
    return kept;
}

static void count_success(struct steps_task *task, const struct result *result)
{
    struct result *outcome = &task->outcome;
    outcome->steps_done++;
    if (task->call.has_run_before) /* a mended runbook may have dropped its --on-change */
        task->place->changes->is_on_change_due = false;
    outcome->has_exit |= result->has_exit;
    if (result->has_exit && result->exit > outcome->exit)
        outcome->exit = result->exit;
}

static bool after_step(void *self, const struct result *result)
{
    struct steps_task *task = self;
    const struct step *step = current(task);
    bool is_ok = result->state == STATE_OK;
    task->outcome.output_open |= result->output_open;
    task->has_list_failed[step->when] |= !is_ok;
    if (is_ok && step->when == WHEN_ALWAYS && task->state->position == task->steps->count)
        task->place->changes->is_due_in_always = false;
    if (task->call.was_needless)
        strlist_add(&task->needless, step->name);
    if (result->note)
        strlist_adopt(&task->notes, alloc_format("%s: %s", step->name, result->note));

    if (is_ok && !has_failed(task)) {
        count_success(task, result);
    } else if (!is_ok && has_failed(task)) {
        strlist_add(&task->notes, describe_failure(task, step, result));
        if (result->output_error && !task->outcome.output_error)
            task->outcome.output_error = strlist_keep(&task->state->texts, result->output_error);
    } else if (!is_ok) {
        fail(task, result);
        if (step->when == WHEN_ALWAYS)
            task->outcome.error = describe_failure(task, step, result);
    }
    return is_ok;
}

static bool sum_up(void *self, bool is_due)
{
    struct steps_task *task = self;
    (void)is_due;
    if (task->needless.count) {
        char *names = strlist_join(&task->needless, ", ");
        strlist_adopt(&task->notes, alloc_format("left out by if or unless: %s", names));
        free(names);
    }
    char *notes = strlist_join(&task->notes, "; ");
    task->state->result = placed(task, task->outcome);
    task->state->result.note = *notes ? strlist_keep(&task->state->texts, notes) : NULL;
    free(notes);
    return false;
}

static void on_permitted(void *sequence)
{
    sequence_next(sequence, &(struct result){.state = STATE_OK}, false);
}

static void ask_to_send(void *self)
{
    const struct steps_task *task = self;
    task->place->control->ask_to_send(task->place->controlled, on_permitted, task->sequence);
}

static void free_task(void *self)
{
    struct steps_task *task = self;
    strlist_free(&task->environment);
    strlist_free(&task->needless);
    strlist_free(&task->notes);
    free(task);
}

static void *start(const struct action *action, const struct place *place,
                   const struct action_events *events, void *owner)
{
#define RULE .before = before_step, .after = after_step
    static const struct sequence_rule rules[] = {{.when = WHEN_OK, RULE},
                                                 {.when = WHEN_FAILED, .despite_stop = true, RULE},
                                                 {.when = WHEN_ALWAYS, .despite_stop = true, RULE}};
    static const struct sequence_rule ask = {.start = ask_to_send};
    static const struct sequence_rule end = {.before = sum_up};

    const struct steps *steps = action->plan;
    struct steps_task *task = alloc_zeroed(1, sizeof *task);
    struct sequence *sequence = sequence_new(place, events, owner, task, free_task);
    size_t done = place->earlier ? place->earlier->steps_done : 0;
    *task = (struct steps_task){.steps = steps,
                                .place = place,
                                .sequence = sequence,
                                .state = sequence_state(sequence),
                                .outcome = {.state = STATE_OK, .steps_done = done},
                                .skipped = done};
    sequence_add(sequence, &ask, NULL);
    for (size_t i = 0; i < steps->count; i++)
        sequence_add(sequence, &rules[steps->items[i].when], &task->action);
    sequence_add(sequence, &end, NULL);
    return sequence_start(sequence);
}

static void on_never_started(const struct action *action)
{
    const struct steps *steps = action->plan;
    for (size_t i = 0; i < steps->count; i++)
        action_skip(&steps->items[i].action);
}

static void free_plan(void *self)
{
    struct steps *steps = self;
    for (size_t i = 0; i < steps->count; i++) {
        action_release(&steps->items[i].action);
        input_free(steps->items[i].input);
    }
    for (size_t i = 0; i < steps->kept_count; i++)
        steps->kept[i].release(steps->kept[i].memory);
    free(steps->kept);
    free(steps->items);
    free(steps);
}

static const struct action_type type = {.start = start,
                                        .nudge = sequence_nudge,
                                        .stop = sequence_stop,
                                        .close = sequence_close,
                                        .on_never_started = on_never_started,
                                        .free_plan = free_plan,
                                        .descriptors = LOCAL_DESCRIPTORS + MOST_STEP_DESCRIPTORS,
                                        .extra_sessions = 1,
                                        .controls_task = true,
                                        .logs_in_itself = true};

struct action steps_new_action(struct command command)
{
    return (struct action){&type, alloc_zeroed(1, sizeof(struct steps)), command, NULL};
}

struct steps *steps_of(const struct action *action)
{
    return action->type == &type ? action->plan : NULL;
}

void steps_add(struct steps *steps, struct step step)
{
    APPEND(steps->items, steps->count, steps->capacity, step);
    steps->main_count += step.when == WHEN_OK;
}

void steps_keep(struct steps *steps, void *memory, void (*release)(void *memory))
{
    APPEND(steps->kept, steps->kept_count, steps->kept_capacity,
           (struct kept_memory){memory, release});
}

const struct step *steps_at(const struct steps *steps, size_t position)
{
    return position < steps->count ? &steps->items[position] : NULL;
}
