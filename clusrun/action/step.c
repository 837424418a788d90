#include "clusrun/action/step.h"

#include "clusrun/action/durable/durable.h"
#include "clusrun/action/execution.h"
#include "clusrun/action/local.h"
#include "clusrun/action/retry.h"
#include "common/alloc.h"
#include "common/number.h"
#include "common/timer.h"

#include <stdlib.h>

enum {
    NOT_EXECUTABLE = 126, /* a shell's exit statuses for a command that it could not run */
    NOT_FOUND = 127,
    MOST_DURABLE_TRIES = 20 /* each adds lines, and a wait of hours must not fill the record */
};

/* One task's part. */
struct step_runner {
    struct step_call *call;
    const struct step *step;
    const struct place *outer;
    struct place place; /* for the tries, with this module as their task_control */
    const struct action_events *events;
    void *owner;

    /* Each pair is an action, and the same on this machine. */
    struct action conditions[STEP_CONDITION_COUNT][2];
    struct action work[2];
    struct action durable; /* around the first of `work`, or `{0}` */
    unsigned durable_tries;
    struct action waiting; /* around `durable`, or else one of `work` */

    struct strlist texts;
    struct result so_far;            /* the latest on record, but for a mere "it was sent" */
    struct node_changes own_changes; /* of a step that follows a failure */
    struct timer *timer;
    uint64_t deadline;
    uint64_t pause;
    const char *stop_cause;
    enum state stopped_as;
    bool has_failed_once; /* a try was sent and has failed, so the step is being retried */
    bool is_retry_on_record;
    bool is_send_on_record; /* the latest line says "it was sent", of a try that sent nothing */

    /* Of the try under way. */
    struct sequence *try;
    struct strlist ending_texts; /* of its result, which outlasts it */
    bool has_printed;            /* since its latest condition began */
    bool link_was_open;
    bool was_sent;
    bool is_logging_in;
    bool awaits_record;
    void (*on_permitted)(void *asker);
    const struct link_events *login_events;
    void *asker;
};

const char *step_condition_name(enum step_condition condition)
{
    return condition == STEP_IF ? "if" : "unless";
}

/* Where sudoers allows the program of an `argv` step and no shell, a spool could not be kept. */
bool step_is_durable(const struct step *step, const struct targets *targets)
{
    const struct command *command = &step->action.command;
    return targets->durability.is_on && !step->directory && !durable_obstacle(&step->action) &&
           !(command->is_argv && command->sudo);
}

static const char *keep(struct step_runner *task, char *text)
{
    strlist_adopt(&task->texts, text);
    return text;
}

/* `before`, and then the result's cause. `texts` keeps it. */
static const char *cause_after(struct strlist *texts, const char *before,
                               const struct result *result)
{
    struct buffer text = {0};
    buffer_format(&text, "%s: ", before);
    result_add_cause(&text, result);
    const char *kept = strlist_keep(texts, buffer_text(&text));
    buffer_free(&text);
    return kept;
}

/* In a try before the one under way, even if that was before a `resume`. */
static bool has_run_before(const struct step_runner *task)
{
    return task->has_failed_once || task->call->has_run_before;
}

static struct result unsent_result(const struct step_runner *task)
{
    return (struct result){.state = STATE_CANCELLED,
                           .error = "the step had not been sent",
                           .step_unsent = !task->call->has_run_before};
}

/* The try takes up the wait or the spool of an earlier one. */
static bool is_going_on(const struct step_runner *task)
{
    return task->place.earlier || task->place.uncollected;
}

static void note(struct step_runner *task, const struct result *so_far)
{
    task->so_far = result_copy(so_far, &task->texts);
    task->is_send_on_record = false;
    task->call->record(task->call->context, &task->so_far, NULL, NULL);
}

/*
 * A controller that is killed cannot record what a `put` has changed, so a line after which files
 * may be placed says that they were. Returns what is really known, to be put back after that line.
 */
static struct node_changes assume_change(const struct step_runner *task)
{
    struct node_changes *changes = task->outer->changes;
    struct node_changes known = *changes;
    if (task->step->action.type->has_on_change) {
        changes->has_changed = true;
        changes->is_on_change_due |= !task->call->follows_failure;
        changes->is_due_in_always |= task->call->follows_failure && task->step->when == WHEN_ALWAYS;
    }
    return known;
}

static void log_out(void *self)
{
    struct step_runner *task = self;
    task->outer->control->log_out(task->outer->controlled);
    task->place.link = NULL;
}

static void close_try(struct step_runner *task)
{
    if (task->try)
        sequence_close(task->try);
    task->try = NULL;
    if (task->is_logging_in)
        log_out(task);
    task->is_logging_in = false;
}

/* Ends a step that is not running. What is in doubt, or half waited for, stays so. */
static void end_unsent(struct step_runner *task, struct result result)
{
    close_try(task);
    result.step_unsent = !has_run_before(task);
    if (result_is_in_doubt(&task->so_far) || task->so_far.is_waiting) {
        const char *why = cause_after(&task->texts, "this try sent nothing", &result);
        result = task->so_far;
        result.note = why;
    }
    task->events->ended(task->owner, &result, false);
}

static void end_stopped(void *self)
{
    struct step_runner *task = self;
    const char *when =
        task->has_failed_once ? "while the step was being retried" : "before the step was sent";
    end_unsent(task,
               (struct result){.state = task->stopped_as,
                               .error = keep(task, alloc_format("%s %s", task->stop_cause, when))});
}

/* A try that fails by itself just as the stop comes is not the step's last word. */
static void end_stopped_retrying(struct step_runner *task)
{
    task->has_failed_once = true;
    task->so_far = (struct result){.state = STATE_CANCELLED};
    end_stopped(task);
}

static void on_recorded(void *self, bool is_stored)
{
    struct step_runner *task = self;
    task->awaits_record = false;
    if (task->stop_cause) {
        end_stopped(task);
    } else if (!is_stored) {
        end_unsent(task, (struct result){.state = STATE_CANCELLED,
                                         .error = "the step was not sent, as the run's record or "
                                                  "output could not be stored"});
    } else {
        task->was_sent = true;
        task->on_permitted(task->asker);
    }
}

static void go_on_unrecorded(void *self)
{
    on_recorded(self, true);
}

/* Retries and resumed waits add no line, or a wait of hours would fill the record. */
static void ask_to_send(void *self, void (*on_permitted)(void *asker), void *asker)
{
    struct step_runner *task = self;
    struct result sent = {.state = task->step->changes_nothing ? STATE_CANCELLED : STATE_LOST,
                          .error = "the step was started and no result was recorded"};
    if (task->durable.type) /* it can only start once its spool is on record */
        sent = unsent_result(task);
    task->on_permitted = on_permitted;
    task->asker = asker;
    task->awaits_record = true;
    if (task->has_failed_once || task->is_send_on_record || is_going_on(task)) {
        timer_set(task->timer, 0, go_on_unrecorded);
        return;
    }
    struct node_changes known = assume_change(task);
    task->call->record(task->call->context, &sent, on_recorded, task);
    *task->outer->changes = known;
}

static void record_wait(void *self, const struct result *command)
{
    struct step_runner *task = self;
    struct result so_far = *command;
    so_far.state = STATE_LOST;
    so_far.error = "the step has run, and the wait for the node was not finished";
    task->is_retry_on_record = false;
    note(task, &so_far);
}

static void record_spool(void *self, const struct result *so_far,
                         void (*then)(void *asker, bool is_stored), void *asker)
{
    struct step_runner *task = self;
    task->so_far = so_far->spool ? (struct result){0} : unsent_result(task);
    task->is_send_on_record = task->is_retry_on_record = false;
    task->call->record(task->call->context, so_far->spool ? so_far : &task->so_far, then, asker);
}

static void remark(void *self, const char *text)
{
    const struct step_runner *task = self;
    task->outer->control->remark(task->outer->controlled, text);
}

static void on_opened(void *self)
{
    struct step_runner *task = self;
    task->place.link = task->outer->link;
    task->login_events->opened(task->asker);
}

static void on_not_opened(void *self, const struct link_failure *failure)
{
    const struct step_runner *task = self;
    task->login_events->failed(task->asker, failure);
}

static void log_in_again(void *self, const struct link_events *events, void *asker)
{
    static const struct link_events own = {on_opened, on_not_opened};
    struct step_runner *task = self;
    task->login_events = events;
    task->asker = asker;
    task->place.link = NULL;
    task->outer->control->log_in_again(task->outer->controlled, &own, task);
}

static void on_logged_in(void *self)
{
    struct step_runner *task = self;
    task->is_logging_in = false;
    sequence_next(task->try, &(struct result){.state = STATE_OK}, false);
}

static void on_login_failed(void *self, const struct link_failure *failure)
{
    const struct step_runner *task = self;
    sequence_next(task->try, &(struct result){.state = failure->state, .error = failure->cause},
                  false);
}

static void log_in(void *self)
{
    static const struct link_events events = {on_logged_in, on_login_failed};
    struct step_runner *task = self;
    task->is_logging_in = true;
    log_in_again(task, &events, task);
}

static bool if_still_needed(void *self, bool is_due)
{
    const struct step_runner *task = self;
    return is_due && !task->call->was_needless;
}

static bool before_condition(void *self, bool is_due)
{
    struct step_runner *task = self;
    task->has_printed = false;
    return if_still_needed(task, is_due);
}

static bool pass_output(void *self, enum stream stream, const char *data, size_t size)
{
    struct step_runner *task = self;
    task->has_printed = true;
    return task->events->output(task->owner, stream, data, size);
}

/*
 * A mistyped condition must not pass for a false one. A shell complains of a command that it cannot
 * run, whereas `command -v` exits 127 without a word.
 */
static bool judge_condition(struct step_runner *task, enum step_condition condition,
                            const struct result *result)
{
    struct result *outcome = &sequence_state(task->try)->result;
    bool has_answered =
        (result->state == STATE_OK || result->state == STATE_FAILED) && result->has_exit &&
        !result->error &&
        !(task->has_printed && (result->exit == NOT_EXECUTABLE || result->exit == NOT_FOUND));
    if (has_answered) {
        task->call->was_needless = (result->state == STATE_OK) == (condition == STEP_UNLESS);
        *outcome = (struct result){.state = STATE_OK};
        return true;
    }
    struct error what;
    error_set(&what, "its `%s` gave no answer", step_condition_name(condition));
    *outcome =
        (struct result){.state = state_before_command(result->state),
                        .error = cause_after(&sequence_state(task->try)->texts, what.text, result)};
    return false;
}

static bool after_if(void *self, const struct result *result)
{
    return judge_condition(self, STEP_IF, result);
}

static bool after_unless(void *self, const struct result *result)
{
    return judge_condition(self, STEP_UNLESS, result);
}

static void start_try(void *self);

static bool may_retry(const struct step_runner *task, const struct result *result)
{
    bool is_safe =
        task->step->changes_nothing || (!result->still_running && result->state != STATE_RUNNING &&
                                        (result->state != STATE_LOST || task->has_failed_once));
    return is_safe && !task->call->is_tried_once && !result->output_error &&
           uv_now(task->place.loop) < task->deadline;
}

/* A step that has failed once is retried by its own rule, so a controller's death loses nothing. */
static void retry_later(struct step_runner *task, const struct result *result, bool has_run)
{
    task->has_failed_once |= has_run;
    if (has_run && !task->is_retry_on_record) {
        struct node_changes known = assume_change(task);
        note(task, &(struct result){
                       .state = STATE_CANCELLED,
                       .error = cause_after(&task->texts, "it was being retried after", result)});
        *task->outer->changes = known;
    }
    task->is_retry_on_record |= has_run;
    task->is_send_on_record |= task->was_sent && !has_run;
    task->place.earlier = NULL;
    if (task->was_sent)
        task->place.uncollected = NULL;
    if (has_run && task->durable.type && ++task->durable_tries == MOST_DURABLE_TRIES)
        task->waiting.inner = task->durable.inner;
    timer_set(task->timer, least(task->pause, task->deadline - uv_now(task->place.loop)),
              start_try);
    task->pause = least(2 * task->pause, RETRY_LONGEST_PAUSE_MS);
}

static void end_failed(struct step_runner *task, struct result result, bool has_run)
{
    if (task->step->retry_for && uv_now(task->place.loop) >= task->deadline) {
        char *what = alloc_format("not ok within %.12gs", (double)task->step->retry_for / 1000);
        result.error = cause_after(&task->texts, keep(task, what), &result);
    }
    if (task->step->changes_nothing) {
        result.state = state_before_command(result.state);
        result.still_running = false;
    } else if (task->has_failed_once && result_was_never_sent(&result)) {
        result.state = STATE_FAILED;
    }
    if (has_run)
        task->events->ended(task->owner, &result, false);
    else
        end_unsent(task, result);
}

/*
 * A step that has run often makes its own condition leave it out, as a reboot does. That says
 * nothing of whether the node is well, so its `verify` must still pass.
 */
static void verify_alone(struct step_runner *task)
{
    static const struct result has_run = {.state = STATE_OK, .is_waiting = true};
    task->call->was_needless = false;
    task->place.earlier = &has_run;
    if (task->stop_cause)
        end_stopped(task);
    else
        start_try(task);
}

static void on_try_ended(void *self, const struct result *ending, bool link_broken)
{
    struct step_runner *task = self;
    struct strlist texts = {0};
    struct result result = result_copy(ending, &texts);
    strlist_free(&task->ending_texts);
    task->ending_texts = texts;
    close_try(task);
    task->outer->changes->has_changed |= task->own_changes.has_changed;
    task->outer->changes->is_due_in_always |=
        task->step->when == WHEN_ALWAYS && task->own_changes.is_on_change_due;
    if (link_broken || result.still_running)
        log_out(task);

    bool has_run = task->was_sent && !result_was_never_sent(&result);
    if (result.output_error)
        result_lose_output(&result, result.output_error);
    if (task->call->was_needless && task->step->wait.verify && has_run_before(task))
        verify_alone(task);
    else if (result.state == STATE_OK && (has_run || task->call->was_needless))
        task->events->ended(task->owner, &result, false);
    else if (task->stop_cause && !has_run)
        end_stopped(task);
    else if (task->stop_cause && result.state == STATE_FAILED && may_retry(task, &result))
        end_stopped_retrying(task);
    else if (!has_run && link_broken && task->link_was_open)
        start_try(task); /* the connection had died while earlier steps had no use for it */
    else if (!task->stop_cause && may_retry(task, &result))
        retry_later(task, &result, has_run);
    else
        end_failed(task, result, has_run);
}

static bool needs_login(const struct step_runner *task)
{
    const struct step *step = task->step;
    return !task->place.link && !is_going_on(task) && (!step->directory || step->wait.reboot);
}

/* The files of a `put` may answer its condition, and yet its --on-change must still run. */
static bool asks_condition(const struct step_runner *task, enum step_condition condition)
{
    return task->step->conditions[condition] && !is_going_on(task) &&
           !(task->place.changes->is_on_change_due && task->step->action.type->has_on_change);
}

static void keep_context(void *self)
{
    (void)self;
}

static void start_try(void *self)
{
    static const struct sequence_rule login = {.start = log_in};
    static const struct sequence_rule conditions[STEP_CONDITION_COUNT] = {
        {.before = before_condition, .after = after_if},
        {.before = before_condition, .after = after_unless}};
    static const struct sequence_rule work = {.before = if_still_needed, .despite_lost_link = true};
    static const struct action_events events = {pass_output, on_try_ended};

    struct step_runner *task = self;
    task->try = sequence_new(&task->place, &events, task, task, keep_context);
    task->link_was_open = task->place.link != NULL;
    task->was_sent = false;
    if (needs_login(task))
        sequence_add(task->try, &login, NULL);
    for (enum step_condition each = 0; each < STEP_CONDITION_COUNT; each++)
        if (asks_condition(task, each))
            sequence_add(task->try, &conditions[each],
                         &task->conditions[each][task->step->directory != NULL]);
    sequence_add(task->try, &work, &task->waiting);
    (void)sequence_start(task->try);
}

/* Fills in a pair of actions, and returns the one that runs where the step does. */
static struct action *make_pair(const struct step *step, struct action pair[2],
                                struct action action)
{
    pair[0] = action;
    pair[1] = (struct action){&local_action, (char *)step->directory, action.command, pair};
    return &pair[step->directory != NULL];
}

static void *start(const struct action *action, const struct place *place,
                   const struct action_events *events, void *owner)
{
    static const struct task_control control = {.ask_to_send = ask_to_send,
                                                .record_wait = record_wait,
                                                .record_spool = record_spool,
                                                .remark = remark,
                                                .log_in_again = log_in_again,
                                                .log_out = log_out};
    struct step_call *call = action->plan;
    const struct step *step = call->step;
    struct step_runner *task = alloc_zeroed(1, sizeof *task);
    *task = (struct step_runner){.call = call,
                                 .step = step,
                                 .outer = place,
                                 .place = *place,
                                 .events = events,
                                 .owner = owner,
                                 .timer = timer_new(place->loop, task),
                                 .deadline = uv_now(place->loop) + step->retry_for,
                                 .pause = RETRY_FIRST_PAUSE_MS};
    task->place.control = &control;
    task->place.controlled = task;
    task->place.earlier = call->earlier && call->earlier->is_waiting ? call->earlier : NULL;
    task->place.uncollected = call->earlier && call->earlier->spool ? call->earlier : NULL;
    task->place.follows_doubt = call->earlier && result_is_in_doubt(call->earlier);
    if (call->follows_failure) /* what the failed step has left due is not this one's to do */
        task->place.changes = &task->own_changes;
    if (step->when == WHEN_ALWAYS && step->action.type->has_on_change)
        task->place.changes->is_on_change_due |= place->changes->is_due_in_always;
    task->place.input = step->input ? step->input : place->input;

    struct action work = step->action;
    work.command = action->command;
    task->waiting = (struct action){&wait_action, (void *)&step->wait, work.command,
                                    make_pair(step, task->work, work)};
    if (task->place.uncollected || step_is_durable(step, place->targets)) {
        task->durable = (struct action){&durable_action, NULL, work.command, task->waiting.inner};
        task->waiting.inner = &task->durable;
    }
    for (enum step_condition each = 0; each < STEP_CONDITION_COUNT; each++) {
        struct action condition = {.type = &command_action};
        condition.command = wait_verify_command(&work.command, step->conditions[each]);
        (void)make_pair(step, task->conditions[each], condition);
    }

    /* Unless the step is sent at once, the record must first learn that the one before was ok. */
    struct result unsent = unsent_result(task);
    if (call->earlier || needs_login(task) || step->wait.reboot || asks_condition(task, STEP_IF) ||
        asks_condition(task, STEP_UNLESS))
        note(task, call->earlier ? call->earlier : &unsent);
    start_try(task);
    return task;
}

static void nudge(void *self)
{
    const struct step_runner *task = self;
    if (task->try)
        sequence_nudge(task->try);
}

static void stop(void *self, enum state state, const char *cause)
{
    struct step_runner *task = self;
    if (task->stop_cause)
        return;
    task->stop_cause = strlist_keep(&task->texts, cause);
    task->stopped_as = state;
    if (task->is_logging_in)
        close_try(task);
    if (!task->try)
        timer_set(task->timer, 0, end_stopped);
    else if (!task->awaits_record)
        sequence_stop(task->try, state, cause);
}

static void release(void *self)
{
    struct step_runner *task = self;
    strlist_free(&task->texts);
    strlist_free(&task->ending_texts);
    free(task);
}

static void close_task(void *self)
{
    struct step_runner *task = self;
    close_try(task);
    timer_free_then(task->timer, release);
}

const struct action_type step_action = {
    .start = start, .nudge = nudge, .stop = stop, .close = close_task};
