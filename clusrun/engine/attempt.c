#include "clusrun/engine/attempt.h"

#include "clusrun/engine/comeback.h"
#include "clusrun/engine/routine.h"
#include "clusrun/plan/step_job.h"
#include "common/alloc.h"
#include "common/clock.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_NEW_LEASES = 2 /* for a connection that had died, and for one that was full */
};

enum phase {
    PHASE_CONNECTING,
    PHASE_BOOT_ID,
    PHASE_READY,
    PHASE_RUNNING,
    PHASE_COMEBACK
};

struct attempt {
    struct attempt **handle;
    const struct workload *workload;
    struct task task;
    struct step_job step;
    struct place place;
    struct pool *pool;
    enum phase phase;
    int64_t started;
    uint64_t started_steady;
    const char *transport;
    char *warning;

    struct lease *lease;
    bool has_leave;
    bool has_output;
    bool is_cancelled;
    unsigned new_leases;
    const struct routine *routine;
    void *work; /* the routine under way, or NULL */
    struct comeback *comeback;
    const struct result *earlier; /* if an earlier try ran the command, and only its wait goes on */
};

static void post_text(const struct attempt *attempt, enum event_kind kind, const char *text)
{
    (void)mailbox_post(attempt->workload->mailbox, kind, attempt->task.slot, STREAM_OUT, text,
                       strlen(text));
}

static void close_work(struct attempt *attempt)
{
    if (attempt->work)
        attempt->routine->close(attempt->work);
    attempt->work = NULL;
}

static void finish(void *self, const struct result *outcome)
{
    struct attempt *attempt = self;
    struct result result = *outcome;
    result.transport = attempt->transport;
    result.started = result.state == STATE_SKIPPED ? 0 : attempt->started;
    result.duration = clock_steady_ms() - attempt->started_steady;
    char *both = result.note && attempt->warning
                     ? alloc_format("%s; %s", attempt->warning, result.note)
                     : NULL;
    if (attempt->warning)
        result.note = both ? both : attempt->warning;
    if ((attempt->phase < PHASE_RUNNING || attempt->earlier) && attempt->routine->forgo)
        attempt->routine->forgo(attempt->workload->job);
    *attempt->handle = NULL;
    struct event *end = mailbox_write_result(EVENT_END, attempt->task.slot, &result);

    comeback_close(attempt->comeback);
    close_work(attempt);
    lease_end(attempt->lease);
    mailbox_post_result(attempt->workload->mailbox, end);
    step_job_release(&attempt->step);
    free(both);
    free(attempt->warning);
    free(attempt);
}

static bool on_output(void *self, enum stream stream, const char *data, size_t size)
{
    struct attempt *attempt = self;
    attempt->has_output = true;
    return mailbox_post(attempt->workload->mailbox, EVENT_OUTPUT, attempt->task.slot, stream, data,
                        size);
}

static void take_lease(struct attempt *attempt, enum lease_want want);

/* Only where it is certain that nothing was sent, and the fault may be the lent connection's. */
static enum lease_want remedy_for(const struct attempt *attempt, const struct result *result,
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

static void begin_wait(struct attempt *attempt, const struct result *command, bool link_broken)
{
    attempt->phase = PHASE_COMEBACK;
    struct result so_far =
        comeback_await(attempt->comeback, command, link_broken, lease_take(attempt->lease));
    attempt->lease = NULL;
    close_work(attempt);
    so_far.transport = attempt->transport;
    so_far.started = attempt->started;
    mailbox_post_result(attempt->workload->mailbox,
                        mailbox_write_result(EVENT_WAIT, attempt->task.slot, &so_far));
}

static void on_ended(void *self, const struct result *result, bool link_broken)
{
    struct attempt *attempt = self;
    /* A command that was left running holds one of the connection's few sessions. */
    if (link_broken || result->still_running || result->state == STATE_DENIED)
        lease_spoil(attempt->lease);
    enum lease_want remedy = remedy_for(attempt, result, link_broken);
    if (remedy != LEASE_ANY) {
        attempt->new_leases++;
        close_work(attempt);
        lease_end(attempt->lease);
        take_lease(attempt, remedy);
        return;
    }
    if (!attempt->comeback || !comeback_is_due(attempt->comeback, result))
        finish(attempt, result);
    else
        begin_wait(attempt, result, link_broken);
}

static void ask_leave(void *self)
{
    struct attempt *attempt = self;
    attempt->phase = PHASE_READY;
    post_text(attempt, EVENT_READY, attempt->transport ? attempt->transport : "");
}

static const struct comeback_events comeback_events = {ask_leave, finish};

static void note_route(struct attempt *attempt)
{
    const struct connection *connection = lease_connection(attempt->lease);
    const char *detour = connection_detour(connection);
    attempt->transport = connection_transport(connection);
    free(attempt->warning);
    attempt->warning = alloc_text(connection_warning(connection));
    if (!detour || lease_was_open(attempt->lease))
        return;
    if (attempt->workload->job->view.verbose) {
        char *remark = alloc_format("going through ssh: %s", detour);
        post_text(attempt, EVENT_REMARK, remark);
        free(remark);
    } else if (connection_detour_is_news(connection)) {
        post_text(attempt, EVENT_DETOUR, detour);
    }
}

static void start_work(struct attempt *attempt)
{
    static const struct execution_events events = {on_output, on_ended};
    attempt->phase = PHASE_RUNNING;
    attempt->place.link_is_shared = lease_was_shared(attempt->lease);
    attempt->work =
        attempt->routine->start(&attempt->place, attempt->workload->input, &events, attempt);
}

static void on_opened(void *self)
{
    struct attempt *attempt = self;
    const struct rollout *rollout = &attempt->workload->job->rollout;
    note_route(attempt);
    attempt->place.link = connection_link(lease_connection(attempt->lease));
    if (attempt->has_leave) {
        start_work(attempt);
    } else if (rollout->verify || rollout->reboot) {
        attempt->phase = PHASE_BOOT_ID;
        attempt->comeback = comeback_prepare(&attempt->place, pool_dialer(attempt->pool),
                                             &comeback_events, attempt);
    } else {
        ask_leave(attempt);
    }
}

static void on_failed(void *self, const struct link_failure *failure)
{
    note_route(self);
    finish(self, &(struct result){.state = failure->state, .error = failure->cause});
}

static void take_lease(struct attempt *attempt, enum lease_want want)
{
    static const struct link_events events = {on_opened, on_failed};
    attempt->phase = PHASE_CONNECTING;
    attempt->lease = lease_start(attempt->pool, &attempt->task, want, &events, attempt);
    attempt->transport = connection_transport(lease_connection(attempt->lease));
}

void attempt_start(struct attempt **handle, const struct workload *workload, uv_loop_t *loop,
                   struct pool *pool, const struct task *task)
{
    struct attempt *attempt = alloc_zeroed(1, sizeof *attempt);
    *attempt = (struct attempt){
        .handle = handle,
        .workload = workload,
        .task = *task,
        .place = {.loop = loop,
                  .vault = workload->vault,
                  .job = workload->job,
                  .task = &attempt->task,
                  .dialer = pool_dialer(pool)},
        .pool = pool,
        .routine = routine_of(workload->job),
        .started = clock_wall_ms(),
        .started_steady = clock_steady_ms(),
    };
    *handle = attempt;
    const struct result *earlier = workload->job->earlier;
    if (earlier && earlier[task->rank].is_waiting) {
        /* The node may well be down, so the wait makes its own connections. */
        attempt->earlier = &earlier[task->rank];
        attempt->transport = attempt->earlier->transport;
        ask_leave(attempt);
    } else {
        take_lease(attempt, LEASE_ANY);
    }
}

void attempt_permit(struct attempt *attempt, const struct task *task, bool permitted)
{
    if (attempt->has_leave)
        return;
    if (!permitted) {
        finish(attempt, &(struct result){.state = STATE_SKIPPED});
        return;
    }
    attempt->task = *task;
    if (task->is_step) {
        step_job_fill(&attempt->step, attempt->workload->job, task->index);
        attempt->place.job = &attempt->step.job;
        /* The login is the node's, and would make one step look slower than the others. */
        attempt->started = clock_wall_ms();
        attempt->started_steady = clock_steady_ms();
    }
    attempt->has_leave = true;
    if (attempt->earlier) {
        attempt->phase = PHASE_COMEBACK;
        attempt->comeback = comeback_resume(&attempt->place, pool_dialer(attempt->pool),
                                            attempt->earlier, &comeback_events, attempt);
    } else {
        start_work(attempt);
    }
}

void attempt_nudge(struct attempt *attempt)
{
    if (attempt->work)
        attempt->routine->nudge(attempt->work);
}

void attempt_cancel(struct attempt *attempt, const char *cause)
{
    attempt->is_cancelled = true;
    if (attempt->comeback)
        comeback_cancel(attempt->comeback, cause);
    if (attempt->phase == PHASE_RUNNING) {
        attempt->routine->stop(attempt->work, STATE_CANCELLED, cause);
    } else if (attempt->phase != PHASE_COMEBACK) {
        struct error why;
        error_set(&why, "%s before the command was sent", cause);
        finish(attempt, &(struct result){
                            .state = STATE_CANCELLED, .error = why.text, .was_called_off = true});
    }
}
