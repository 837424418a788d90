#include "clusrun/action/durable/durable.h"

#include "clusrun/action/durable/visit.h"
#include "clusrun/action/execution.h"
#include "clusrun/action/remote.h"
#include "clusrun/action/retry.h"
#include "clusrun/action/script.h"
#include "common/alloc.h"
#include "common/number.h"
#include "common/timer.h"

#include <stdlib.h>

#define NOT_SENT "the command had not been sent"

enum {
    HURRIED_MS =
        15000 /* after a stop, and in a call that does not wait: the limit for any silence */
};

/* One task's part. */
struct durable_task {
    struct action inner;
    const struct durable_options *options;
    const struct durability *durability;
    struct place place;
    const struct action_events *events;
    void *owner;
    struct strlist texts;

    struct connection *connection; /* its own, once the place's link is of no use */
    bool needs_login;
    bool has_dropped_link; /* the place's */
    uint64_t deadline;     /* for getting on again after a break, or 0 */
    uint64_t pause;
    struct timer *next;     /* for the next try, and for an end that must come from the loop */
    struct timer *patience; /* HURRIED_MS */
    struct error obstacle;
    bool is_paused;
    const char *stop_cause;
    enum state stopped_as;

    /* Of the spool. */
    const char *token;
    struct report *report;
    struct action store;     /* of the input */
    struct activity storing; /* the input, and then the script */
    struct visit *visit;
    bool is_launch; /* the visit is */
    bool may_exist; /* so it is visited before another is made */
    bool is_on_record;
    bool was_released;  /* the command may have started */
    bool awaits_record; /* the task must not end meanwhile */
    bool has_outcome;   /* only the record and the removal are left */
    bool starts_anew;   /* after these */
    struct result outcome;
};

static void make_spool(struct durable_task *task);
static void go_on(void *self);
static void start_visit(struct durable_task *task, enum spool_visit kind,
                        const struct command *command, const char *script);

static void close_sessions(struct durable_task *task)
{
    visit_close(task->visit);
    task->visit = NULL;
    action_close(&task->storing);
}

static void end(void *self)
{
    struct durable_task *task = self;
    task->has_dropped_link |= task->visit != NULL; /* a session may stay taken on the node */
    close_sessions(task);
    timer_clear(task->next);
    timer_clear(task->patience);
    task->events->ended(task->owner, &task->outcome, task->has_dropped_link);
}

static void end_with(struct durable_task *task, const struct result *result)
{
    task->outcome = result_copy(result, &task->texts);
    task->has_outcome = true;
    task->starts_anew = false;
    /* The record would take this for a try that changed nothing, and keep the earlier spool. */
    if (task->place.uncollected && result_was_never_sent(result))
        task->outcome = (struct result){.state = STATE_CANCELLED, .error = task->outcome.error};
    if (!task->awaits_record)
        timer_set(task->next, 0, end);
}

/* Ends a task whose command was never sent. Input that is stored for it is removed first. */
static void end_unreleased(struct durable_task *task, const struct result *result)
{
    end_with(task, result);
    if (!task->inner.command.input || !task->may_exist || task->is_on_record || task->needs_login)
        return;
    timer_clear(task->next);
    close_sessions(task);
    task->may_exist = false;
    start_visit(task, SPOOL_COLLECT, &task->inner.command, NULL);
    visit_remove(task->visit);
}

static struct result unsent_result(struct durable_task *task)
{
    if (!task->stop_cause)
        return (struct result){.state = STATE_CANCELLED, .error = NOT_SENT};
    error_set(&task->obstacle, "%s before the command was sent", task->stop_cause);
    return (struct result){.state = task->stopped_as,
                           .error = task->obstacle.text,
                           .was_called_off = !task->place.uncollected};
}

static struct result running_result(const struct durable_task *task)
{
    return (struct result){
        .state = STATE_RUNNING, .spool = task->token, .boot_id = task->options->boot_id};
}

/* The node cannot be heard. A command that may have started is left to a later call. */
static void give_up(void *self)
{
    struct durable_task *task = self;
    if (task->has_outcome) {
        task->outcome = task->starts_anew ? unsent_result(task) : task->outcome;
        end_with(task, &task->outcome);
        return;
    }
    struct result result = running_result(task);
    if (!task->was_released) {
        result =
            task->stop_cause ? unsent_result(task) : (struct result){.state = STATE_UNREACHABLE};
    } else if (task->stop_cause) {
        error_wrap(&task->obstacle, "%s; the stop was not confirmed", task->stop_cause);
        result.still_running = true;
    } else {
        error_wrap(&task->obstacle, "not collected");
    }
    result.error = task->obstacle.text;
    if (task->was_released)
        end_with(task, &result);
    else
        end_unreleased(task, &result);
}

static void renew_patience(struct durable_task *task)
{
    if (task->is_paused || (!task->stop_cause && task->durability->wait == DURABLE_FOLLOW) ||
        (!task->stop_cause && !task->was_released))
        timer_clear(task->patience);
    else
        timer_set(task->patience, HURRIED_MS, give_up);
}

static void on_connected(void *self)
{
    struct durable_task *task = self;
    task->place.link = connection_link(task->connection);
    task->place.link_is_shared = false;
    task->needs_login = false;
    go_on(task);
}

static void try_again(struct durable_task *task, const char *cause)
{
    uint64_t now = uv_now(task->place.loop);
    uint64_t limit = task->options->reconnect_for ? task->options->reconnect_for
                                                  : task->durability->reconnect_for;
    error_set(&task->obstacle, "%s", cause);
    if (!task->deadline) {
        task->deadline = now + limit;
        task->pause = 0;
        struct error news;
        error_set(&news, "%s; logging in again (see --reconnect-for)", cause);
        if (!task->options->boot_id)
            task->place.control->remark(task->place.controlled, news.text);
    }
    if (now >= task->deadline) {
        give_up(task);
        return;
    }
    timer_set(task->next, least(task->pause, task->deadline - now), go_on);
    task->pause =
        task->pause ? least(2 * task->pause, RETRY_LONGEST_PAUSE_MS) : RETRY_FIRST_PAUSE_MS;
}

/* A node that is booting may refuse logins for a while. Elsewhere more of them would only harm. */
static void on_not_connected(void *self, const struct link_failure *failure)
{
    struct durable_task *task = self;
    error_set(&task->obstacle, "%s", failure->cause);
    if (task->has_outcome)
        return;
    bool only_looks = task->durability->only_collects && task->durability->wait == DURABLE_LEAVE;
    if (!only_looks && (failure->state == STATE_UNREACHABLE || task->options->boot_id))
        try_again(task, failure->cause);
    else
        give_up(task);
}

/* A session is over too early. `has_begun` is false if the node would not run our shell. */
static void on_break(struct durable_task *task, const struct result *result, bool link_broken,
                     bool has_begun)
{
    struct result ending = result_copy(result, &task->texts);
    const char *cause = ending.error ? ending.error : "the session at the spool has ended";
    bool is_cut = ending.state == STATE_LOST || ending.state == STATE_UNREACHABLE ||
                  (has_begun && !link_broken);
    close_sessions(task);
    task->is_paused = false;
    task->needs_login |= link_broken;
    task->has_dropped_link |= link_broken;
    if (task->has_outcome && !task->awaits_record && task->starts_anew) {
        make_spool(task);
    } else if (task->has_outcome) {
        if (!task->awaits_record)
            end_with(task, &task->outcome);
    } else if (task->awaits_record) {
        error_set(&task->obstacle, "%s", cause);
    } else if (is_cut && (task->was_released || !task->stop_cause)) {
        try_again(task, cause);
    } else if (task->was_released || (task->stop_cause && is_cut)) {
        error_set(&task->obstacle, "%s", cause);
        give_up(task);
    } else {
        end_unreleased(task, &ending);
    }
}

static void record(struct durable_task *task, const struct result *so_far,
                   void (*on_recorded)(void *self, bool is_stored))
{
    task->awaits_record = on_recorded != NULL;
    task->place.control->record_spool(task->place.controlled, so_far, on_recorded, task);
}

/* A spool whose output could not be stored here stays on the node, as the only copy. */
static void on_outcome_recorded(void *self, bool is_stored)
{
    struct durable_task *task = self;
    task->awaits_record = false;
    struct result kept = running_result(task);
    kept.error = "not collected, as its output could not be stored here";
    if (!is_stored && task->was_released)
        end_with(task, &kept);
    else if (task->visit)
        visit_remove(task->visit);
    else if (task->starts_anew && is_stored)
        make_spool(task);
    else
        end_with(task, &task->outcome);
}

static void conclude_unsent(struct durable_task *task, bool starts_anew)
{
    struct result unsent = unsent_result(task);
    task->outcome = result_copy(&unsent, &task->texts);
    task->has_outcome = true;
    task->starts_anew = starts_anew;
    task->was_released = false;
    record(task, &task->outcome, on_outcome_recorded);
}

static void conclude(struct durable_task *task)
{
    const struct result *earlier = task->place.uncollected;
    enum spool_state state = report_progress(task->report)->state;
    bool was_collected =
        earlier && earlier->spool == task->token && earlier->collected_as != STATE_SKIPPED;
    /* A spool that is half removed may have lost its claim, and then looks unstarted. */
    if (was_collected && state == SPOOL_UNSTARTED)
        state = SPOOL_MISSING;
    if (state == SPOOL_UNSTARTED || !task->was_released) {
        conclude_unsent(task, !task->durability->only_collects && !durable_obstacle(&task->inner));
        return;
    }
    struct result result = report_result(task->report, &task->inner.command, task->stop_cause);
    bool is_gone = state == SPOOL_MISSING && was_collected;
    bool is_left = task->durability->only_stops && result.state != STATE_CANCELLED;
    if (is_left || (result.state == STATE_RUNNING && !is_gone)) {
        result = running_result(task);
        result.error = is_left ? "not collected, as the runbook has changed" : NULL;
        end_with(task, &result);
        return;
    }
    if (is_gone) {
        result = (struct result){.state = earlier->collected_as,
                                 .has_exit = earlier->has_exit,
                                 .exit = earlier->exit,
                                 .signal = earlier->signal,
                                 .error = earlier->error,
                                 .output_error = earlier->output_error,
                                 .output_open = earlier->output_open,
                                 .still_running = earlier->still_running,
                                 .note = "an earlier call had collected its output"};
    }
    task->outcome = result_copy(&result, &task->texts);
    task->has_outcome = true;
    result.collected_as = result.state;
    result.state = STATE_RUNNING;
    result.spool = task->token;
    result.boot_id = task->options->boot_id;
    record(task, &result, on_outcome_recorded);
}

static void on_spool_recorded(void *self, bool is_stored)
{
    struct durable_task *task = self;
    task->awaits_record = false;
    if (task->has_outcome) {
        end_with(task, &task->outcome);
    } else if (task->stop_cause || !is_stored) {
        conclude_unsent(task, false);
    } else if (task->visit) {
        task->was_released = true;
        visit_go(task->visit);
        renew_patience(task);
    } else {
        struct error cause = task->obstacle;
        try_again(task, cause.text);
    }
}

static void record_following(struct durable_task *task, void (*on_recorded)(void *self, bool))
{
    struct result so_far = task->place.uncollected && task->place.uncollected->spool == task->token
                               ? *task->place.uncollected
                               : running_result(task);
    so_far.is_followed = task->is_on_record = true;
    record(task, &so_far, on_recorded);
}

static void on_output(void *self, enum stream stream, const char *data, size_t size)
{
    struct durable_task *task = self;
    task->deadline = 0;
    if (!task->has_outcome && !task->events->output(task->owner, stream, data, size))
        task->is_paused = true;
}

/* Later logins print the same again, and would put it in the middle of the command's output. */
static void on_login_text(void *self, const char *data, size_t size)
{
    const struct durable_task *task = self;
    if (task->is_launch && !task->is_on_record)
        (void)task->events->output(task->owner, STREAM_ERR, data, size);
}

static bool on_progress(void *self)
{
    struct durable_task *task = self;
    const struct report_progress *progress = report_progress(task->report);
    if (task->has_outcome || task->awaits_record)
        return true;
    if (progress->answers > 1 && !progress->is_over)
        task->deadline = 0;
    if (task->is_launch && progress->is_ready && !task->is_on_record) {
        action_close(&task->storing);
        record_following(task, on_spool_recorded);
    } else if (progress->is_complete) {
        conclude(task);
    }
    renew_patience(task);
    return !task->is_paused || task->has_outcome;
}

static void on_visit_ended(void *self, const struct result *result, bool link_broken)
{
    struct durable_task *task = self;
    const char *refusal = report_progress(task->report)->refusal;
    bool has_begun = visit_has_begun(task->visit);
    task->may_exist |= has_begun;
    if (!refusal || task->has_outcome || (task->was_released && task->is_launch)) {
        on_break(task, result, link_broken, has_begun);
        return;
    }
    struct error why;
    error_set(&why, "%s%s", task->is_launch ? "the node cannot keep a durable command: " : "",
              refusal);
    on_break(task, &(struct result){.state = STATE_FAILED, .error = why.text}, link_broken, false);
}

static void start_visit(struct durable_task *task, enum spool_visit kind,
                        const struct command *command, const char *script)
{
    static const struct visit_events events = {on_progress, on_visit_ended};
    task->is_launch = kind == SPOOL_LAUNCH;
    struct spool_address address = {
        .token = task->token, .script = script, .reboots = task->options->boot_id != NULL};
    task->visit = visit_start(kind, &task->place, command, address, task->report, &events, task);
    if (task->stop_cause)
        visit_stop(task->visit);
}

static void on_script_stored(void *self, const char *directory)
{
    struct durable_task *task = self;
    char *kept = alloc_format("%s" DURABLE_KEPT_SCRIPT, directory);
    struct command command = task->inner.command;
    char *text = script_command(task->inner.plan, kept, task->place.task);
    strlist_adopt(&task->texts, text);
    command.text = text;
    command.mentions = script_mentions(task->inner.plan);
    if (!task->has_outcome)
        start_visit(task, SPOOL_LAUNCH, &command, directory);
    free(kept);
}

static bool pass_output(void *self, enum stream stream, const char *data, size_t size)
{
    const struct durable_task *task = self;
    return task->events->output(task->owner, stream, data, size);
}

static void on_script_failed(void *self, const struct result *result, bool link_broken)
{
    on_break(self, result, link_broken, false);
}

static void launch(struct durable_task *task)
{
    static const struct action_events events = {pass_output, on_script_failed};
    if (task->inner.type == &script_action)
        task->storing = script_store(&task->inner, &task->place, on_script_stored, &events, task);
    else
        start_visit(task, SPOOL_LAUNCH, &task->inner.command, NULL);
}

static void on_input_stored(void *self, const struct result *result, bool link_broken)
{
    struct durable_task *task = self;
    struct result failure = {.state = result->state, .error = result->error};
    if (result->state == STATE_OK && !link_broken && !task->has_outcome) {
        action_close(&task->storing);
        task->may_exist = true;
        launch(task);
        return;
    }
    if (result->state == STATE_OK)
        failure.state = STATE_LOST;
    else if (!failure.error)
        failure = (struct result){.state = STATE_FAILED,
                                  .error = "the command was not run, as its input could not be "
                                           "stored on the node within --spool-limit"};
    on_break(task, &failure, link_broken, false);
}

static void take_spool(struct durable_task *task, const char *token)
{
    static const struct report_events events = {on_output, on_login_text};
    report_free(task->report);
    task->report = report_new(task->durability->wait == DURABLE_LEAVE, &events, task);
    task->token = token;
    task->may_exist = task->is_on_record = task->was_released = false;
    task->has_outcome = task->starts_anew = false;
}

/* Each try has a token of its own, so that a late session of an earlier one can do no harm. */
static void go_on(void *self)
{
    static const struct link_events login = {on_connected, on_not_connected};
    static const struct action_events store = {pass_output, on_input_stored};
    struct durable_task *task = self;
    if (task->has_outcome)
        return;
    if (task->stop_cause && !task->was_released) {
        give_up(task);
    } else if (task->needs_login) {
        connection_close(task->connection);
        task->connection =
            connection_open(task->place.dialer, task->place.task->node, &login, task);
    } else if (task->may_exist) {
        start_visit(task, SPOOL_COLLECT, &task->inner.command, NULL);
    } else {
        char token[REMOTE_TOKEN_SIZE];
        remote_token(token);
        take_spool(task, strlist_keep(&task->texts, token));
        if (!task->inner.command.input) {
            launch(task);
            return;
        }
        task->store.command = durable_shell_command(
            SPOOL_STORE, &task->place, &task->inner.command,
            (struct spool_address){.token = task->token, .mark = ""}, &task->texts);
        task->storing = action_start(&task->store, &task->place, &store, task);
    }
}

static void make_spool(struct durable_task *task)
{
    task->may_exist = task->has_outcome = task->starts_anew = false;
    timer_set(task->next, 0, go_on);
}

static void *start(const struct action *action, const struct place *place,
                   const struct action_events *events, void *owner)
{
    static const struct durable_options usual;
    struct durable_task *task = alloc_zeroed(1, sizeof *task);
    *task = (struct durable_task){.options = action->plan ? action->plan : &usual,
                                  .durability = &place->targets->durability,
                                  .events = events,
                                  .owner = owner,
                                  .needs_login = !place->link,
                                  .next = timer_new(place->loop, task),
                                  .patience = timer_new(place->loop, task)};
    task->place = *place;
    task->inner = *action->inner;
    task->inner.command = action->command;
    task->store.type = &command_action;
    error_set(&task->obstacle, "the node did not answer");
    if (place->uncollected) {
        take_spool(task, place->uncollected->spool);
        task->may_exist = task->was_released = true;
        record_following(task, NULL);
    }
    if (task->durability->wait == DURABLE_STOP) {
        task->stop_cause = "stopped by `attach --stop`";
        task->stopped_as = STATE_CANCELLED;
    }
    renew_patience(task);
    timer_set(task->next, 0, go_on);
    return task;
}

static void nudge(void *self)
{
    struct durable_task *task = self;
    if (task->is_paused) {
        task->is_paused = false;
        renew_patience(task);
    }
    if (task->visit)
        visit_nudge(task->visit);
    action_nudge(task->storing);
}

/* A spool that is on its way is awaited, so that it can be removed. */
static void stop(void *self, enum state state, const char *cause)
{
    struct durable_task *task = self;
    if (task->stop_cause)
        return;
    task->stop_cause = strlist_keep(&task->texts, cause);
    task->stopped_as = state;
    renew_patience(task);
    if (task->has_outcome)
        return;
    if (task->visit && (task->was_released || visit_has_begun(task->visit)))
        visit_stop(task->visit);
    else if (!task->was_released)
        give_up(task);
}

static void release(void *self)
{
    struct durable_task *task = self;
    report_free(task->report);
    strlist_free(&task->texts);
    free(task);
}

static void close_task(void *self)
{
    struct durable_task *task = self;
    close_sessions(task);
    connection_close(task->connection);
    timer_free(task->patience);
    timer_free_then(task->next, release);
}

const struct action_type durable_action = {.start = start,
                                           .nudge = nudge,
                                           .stop = stop,
                                           .close = close_task,
                                           .descriptors = 2 /* of a second connection */};

struct action durable_around(struct action inner)
{
    return action_around(&durable_action, NULL, inner);
}

const char *durable_obstacle(const struct action *action)
{
    const struct command *command = &action->command;
    if (action->type != &command_action && action->type != &script_action)
        return "this verb: only a command or a script has a spool";
    if (command->pty)
        return "--pty: the terminal ends with the connection";
    if (command->raw)
        return "--raw: the spool is kept by a POSIX shell, which --raw does without";
    return command->kill_on_disconnect ? "--kill-on-disconnect, which asks for the opposite" : NULL;
}

bool durable_check(const char *run_id, const struct targets *targets, const struct command *command,
                   struct error *err)
{
    if (!targets->count)
        return true;
    char token[REMOTE_TOKEN_SIZE];
    remote_token(token);
    struct task task = {.node = targets->nodes};
    struct place place = {.task = &task, .run_id = run_id, .targets = targets};
    struct strlist texts = {0};
    struct command sent =
        durable_shell_command(SPOOL_LAUNCH, &place, command,
                              (struct spool_address){.token = token, .mark = token}, &texts);
    bool fits = remote_check(run_id, targets, &sent, err);
    strlist_free(&texts);
    return fits;
}
