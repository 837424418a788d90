#include "clusrun/engine/attempt.h"

#include "clusrun/action/action.h"
#include "common/alloc.h"
#include "common/clock.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_NEW_LEASES = 2 /* for a connection that had died, and for one that was full */
};

struct attempt {
    struct attempt **handle;
    const struct engine_context *context;
    struct task task;
    struct place place;
    struct pool *pool;
    int64_t started;
    uint64_t started_steady;
    const char *transport;
    char *warning; /* of the connection; it goes into the result's note */
    struct node_changes changes;

    struct lease *lease;
    bool may_send; /* its start is on record */
    bool has_output;
    bool is_cancelled;
    unsigned new_leases;
    const struct action *action;
    struct action *indexed; /* the action with the task's index filled in, or NULL */
    struct activity activity;
    bool has_started;
    void (*on_permitted)(void *asker);                /* if the action has asked to send */
    const struct link_events *login_events;           /* if it has asked for a new login */
    void (*on_recorded)(void *asker, bool is_stored); /* if it waits for a step's record */
    void *asker;
};

static void post_text(const struct attempt *attempt, enum event_kind kind, const char *text)
{
    (void)mailbox_post(attempt->context->mailbox,
                       event_new(kind, attempt->task.slot, text, strlen(text)));
}

static struct event *result_event(const struct attempt *attempt, enum event_kind kind,
                                  const struct result *result)
{
    struct event *event = event_new(kind, attempt->task.slot, "", 0);
    event->result = result_copy(result, &event->texts);
    event->result.transport = strlist_keep(&event->texts, attempt->transport);
    event->result.changes = attempt->changes;
    event->result.started = result->state == STATE_SKIPPED ? 0 : attempt->started;
    const struct result *uncollected = attempt->place.uncollected;
    if (uncollected && event->result.started)
        event->result.started = uncollected->started;
    return event;
}

static void finish(struct attempt *attempt, const struct result *result)
{
    struct event *end = result_event(attempt, EVENT_END, result);
    /* A command that is collected later has run for as long as the node says. */
    if (!attempt->place.uncollected)
        end->result.duration = clock_steady_ms() - attempt->started_steady;
    if (attempt->warning) {
        char *note = result->note ? alloc_format("%s; %s", attempt->warning, result->note)
                                  : alloc_text(attempt->warning);
        strlist_adopt(&end->texts, note);
        end->result.note = note;
    }
    if (!attempt->has_started)
        action_skip(attempt->action);
    *attempt->handle = NULL;
    action_close(&attempt->activity);
    lease_end(attempt->lease);
    /* Last, since the round may then be over, and all that it shares be freed. */
    (void)mailbox_post(attempt->context->mailbox, end);
    free(attempt->indexed);
    free(attempt->warning);
    free(attempt);
}

static bool on_output(void *self, enum stream stream, const char *data, size_t size)
{
    struct attempt *attempt = self;
    struct event *event = event_new(EVENT_OUTPUT, attempt->task.slot, data, size);
    event->stream = stream;
    attempt->has_output = true;
    return mailbox_post(attempt->context->mailbox, event);
}

static void take_lease(struct attempt *attempt, enum lease_want want);

/*
 * The connection to try again on, or LEASE_ANY to let the result stand. A second try is safe only
 * if nothing was sent, and of use only if the connection was an old or a shared one.
 */
static enum lease_want replacement_for(const struct attempt *attempt, const struct result *result,
                                       bool link_broken)
{
    if (attempt->has_output || attempt->is_cancelled || attempt->new_leases == MOST_NEW_LEASES)
        return LEASE_ANY;
    if (result->was_refused && lease_was_shared(attempt->lease))
        return LEASE_ALONE;
    bool is_dead = result->state == STATE_UNREACHABLE && link_broken;
    return (is_dead || result->was_refused) && lease_was_open(attempt->lease) ? LEASE_NEW
                                                                              : LEASE_ANY;
}

static void on_ended(void *self, const struct result *result, bool link_broken)
{
    struct attempt *attempt = self;
    /* The connections of these are neither kept nor shared. */
    if (attempt->action->type->controls_task || !attempt->lease) {
        finish(attempt, result);
        return;
    }
    /* A command that was left running holds one of the connection's few sessions. */
    if (link_broken || result->still_running || result->state == STATE_DENIED)
        lease_retire_connection(attempt->lease);
    enum lease_want replacement = replacement_for(attempt, result, link_broken);
    if (replacement == LEASE_ANY) {
        finish(attempt, result);
        return;
    }
    attempt->new_leases++;
    action_close(&attempt->activity);
    lease_end(attempt->lease);
    take_lease(attempt, replacement);
}

static void ask_to_send(void *self, void (*on_permitted)(void *asker), void *asker)
{
    struct attempt *attempt = self;
    attempt->on_permitted = on_permitted;
    attempt->asker = asker;
    post_text(attempt, EVENT_READY, attempt->transport ? attempt->transport : "");
}

static void record_wait(void *self, const struct result *command)
{
    const struct attempt *attempt = self;
    (void)mailbox_post(attempt->context->mailbox, result_event(attempt, EVENT_WAIT, command));
}

static void record_step(void *self, const char *step, const struct result *so_far,
                        void (*on_recorded)(void *asker, bool is_stored), void *asker)
{
    struct attempt *attempt = self;
    struct event *event = result_event(attempt, EVENT_STEP, so_far);
    event->result.duration = clock_steady_ms() - attempt->started_steady;
    event->step = step;
    event->awaits_permit = on_recorded != NULL;
    if (on_recorded) {
        attempt->on_recorded = on_recorded;
        attempt->asker = asker;
    }
    (void)mailbox_post(attempt->context->mailbox, event);
}

static void record_spool(void *self, const struct result *so_far,
                         void (*on_recorded)(void *asker, bool is_stored), void *asker)
{
    record_step(self, NULL, so_far, on_recorded, asker);
}

static void remark(void *self, const char *text)
{
    post_text(self, EVENT_REMARK, text);
}

static void note_route(struct attempt *attempt);

static void on_reopened(void *self)
{
    struct attempt *attempt = self;
    if (attempt->action->type->logs_in_itself)
        note_route(attempt);
    attempt->place.link = connection_link(lease_connection(attempt->lease));
    attempt->login_events->opened(attempt->asker);
}

static void on_not_reopened(void *self, const struct link_failure *failure)
{
    const struct attempt *attempt = self;
    attempt->login_events->failed(attempt->asker, failure);
}

static void log_out(void *self)
{
    struct attempt *attempt = self;
    lease_end(attempt->lease);
    attempt->lease = NULL;
    attempt->place.link = NULL;
}

static void log_in_again(void *self, const struct link_events *events, void *asker)
{
    static const struct link_events own = {on_reopened, on_not_reopened};
    struct attempt *attempt = self;
    log_out(attempt);
    attempt->login_events = events;
    attempt->asker = asker;
    attempt->lease = lease_start(attempt->pool, &attempt->task, LEASE_NEW, &own, attempt);
}

static void note_route(struct attempt *attempt)
{
    const struct connection *connection = lease_connection(attempt->lease);
    const char *fallback = connection_fallback(connection);
    attempt->transport = connection_transport(connection);
    alloc_replace(&attempt->warning, alloc_text(connection_warning(connection)));
    if (!fallback || lease_was_open(attempt->lease))
        return;
    if (attempt->context->is_verbose) {
        char *text = alloc_format("going through ssh: %s", fallback);
        remark(attempt, text);
        free(text);
    } else if (connection_fallback_is_news(connection)) {
        post_text(attempt, EVENT_FALLBACK, fallback);
    }
}

static void start_action(void *self)
{
    static const struct action_events events = {on_output, on_ended};
    struct attempt *attempt = self;
    attempt->has_started = true;
    attempt->place.link_is_shared = attempt->lease && lease_was_shared(attempt->lease);
    attempt->activity = action_start(attempt->action, &attempt->place, &events, attempt);
}

static void start_when_permitted(struct attempt *attempt)
{
    if (attempt->may_send || attempt->action->type->controls_task)
        start_action(attempt);
    else
        ask_to_send(attempt, start_action, attempt);
}

static void on_opened(void *self)
{
    struct attempt *attempt = self;
    note_route(attempt);
    attempt->place.link = connection_link(lease_connection(attempt->lease));
    start_when_permitted(attempt);
}

static void on_failed(void *self, const struct link_failure *failure)
{
    note_route(self);
    finish(self, &(struct result){.state = failure->state, .error = failure->cause});
}

static void take_lease(struct attempt *attempt, enum lease_want want)
{
    static const struct link_events events = {on_opened, on_failed};
    attempt->lease = lease_start(attempt->pool, &attempt->task, want, &events, attempt);
    attempt->transport = connection_transport(lease_connection(attempt->lease));
}

void attempt_start(struct attempt **handle, const struct engine_context *context, uv_loop_t *loop,
                   struct dialer *dialer, struct pool *pool, const struct task *task)
{
    static const struct task_control control = {
        ask_to_send, record_wait, record_step, record_spool, remark, log_in_again, log_out};
    const struct round *round = context->round;
    struct attempt *attempt = alloc_zeroed(1, sizeof *attempt);
    *attempt = (struct attempt){
        .handle = handle,
        .context = context,
        .task = *task,
        .place = {.loop = loop,
                  .vault = context->vault,
                  .run_id = round->run_id,
                  .targets = context->targets,
                  .fanout = round->rollout.fanout,
                  .task = &attempt->task,
                  .input = context->input,
                  .dialer = dialer,
                  .control = &control,
                  .controlled = attempt,
                  .changes = &attempt->changes},
        .pool = pool,
        .action = round->action,
        .started = clock_wall_ms(),
        .started_steady = clock_steady_ms(),
    };
    *handle = attempt;
    const struct result *earlier = round->earlier ? &round->earlier[task->rank] : NULL;
    if (earlier)
        attempt->changes = earlier->changes;
    attempt->changes.is_known = round->tells_changes;
    attempt->changes.would_change &= earlier && earlier->steps_done; /* else it is compared anew */
    attempt->place.follows_doubt = earlier && result_is_in_doubt(earlier);
    bool logs_in_itself = round->action->type->logs_in_itself;
    attempt->place.uncollected = logs_in_itself ? NULL : task->uncollected;
    /* A node that is waited for may well be down, so the action logs in until it is back. */
    if (earlier && (earlier->is_waiting || logs_in_itself)) {
        attempt->place.earlier = earlier;
        attempt->transport = earlier->transport;
    }
    if (attempt->place.earlier || logs_in_itself) {
        start_action(attempt);
    } else if (task->uncollected) { /* it logs in as after a break, for --reconnect-for */
        attempt->transport = task->uncollected->transport;
        start_when_permitted(attempt);
    } else {
        take_lease(attempt, LEASE_ANY);
    }
}

void attempt_permit(struct attempt *attempt, const struct task *task, bool is_permitted)
{
    void (*on_recorded)(void *asker, bool is_stored) = attempt->on_recorded;
    if (attempt->may_send) {
        attempt->on_recorded = NULL;
        if (on_recorded)
            on_recorded(attempt->asker, is_permitted);
        return;
    }
    if (!is_permitted) {
        finish(attempt, &(struct result){.state = STATE_SKIPPED});
        return;
    }
    attempt->task = *task;
    if (task->has_index) {
        attempt->action = attempt->indexed = action_with_index(attempt->action, task->index);
        /* Leave out the login, which would make a node's first index look slower than others. */
        attempt->started = clock_wall_ms();
        attempt->started_steady = clock_steady_ms();
    }
    attempt->may_send = true;
    attempt->on_permitted(attempt->asker);
}

void attempt_nudge(struct attempt *attempt)
{
    action_nudge(attempt->activity);
}

void attempt_cancel(struct attempt *attempt, const char *cause)
{
    attempt->is_cancelled = true;
    if (attempt->may_send && attempt->activity.type) {
        action_stop(attempt->activity, STATE_CANCELLED, cause);
        return;
    }
    struct error why;
    error_set(&why, "%s before the command was sent", cause);
    finish(attempt,
           &(struct result){.state = STATE_CANCELLED, .error = why.text, .was_called_off = true});
}
