#include "clusrun/engine/attempt.h"

#include "clusrun/engine/comeback.h"
#include "clusrun/engine/routine.h"
#include "common/alloc.h"
#include "common/clock.h"

#include <stdlib.h>
#include <string.h>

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
    struct place place;
    struct dialer *dialer;
    enum phase phase;
    int64_t started;
    uint64_t started_steady;
    const char *transport;
    char *warning;

    struct connection *connection;
    const struct routine *routine;
    void *work; /* the routine under way, or NULL */
    struct comeback *comeback;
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
    *attempt->handle = NULL;
    mailbox_post_end(attempt->workload->mailbox, attempt->task.slot, &result);

    comeback_close(attempt->comeback);
    close_work(attempt);
    connection_close(attempt->connection);
    free(both);
    free(attempt->warning);
    free(attempt);
}

static bool on_output(void *self, enum stream stream, const char *data, size_t size)
{
    struct attempt *attempt = self;
    return mailbox_post(attempt->workload->mailbox, EVENT_OUTPUT, attempt->task.slot, stream, data,
                        size);
}

static void on_ended(void *self, const struct result *result, bool link_broken)
{
    struct attempt *attempt = self;
    if (!attempt->comeback || !comeback_is_due(attempt->comeback, result)) {
        finish(attempt, result);
        return;
    }
    attempt->phase = PHASE_COMEBACK;
    comeback_await(attempt->comeback, result, link_broken, attempt->connection);
    attempt->connection = NULL;
    close_work(attempt);
}

static void ask_leave(void *self)
{
    struct attempt *attempt = self;
    attempt->phase = PHASE_READY;
    post_text(attempt, EVENT_READY, attempt->transport);
}

static void note_route(struct attempt *attempt)
{
    const char *detour = connection_detour(attempt->connection);
    attempt->transport = connection_transport(attempt->connection);
    attempt->warning = alloc_text(connection_warning(attempt->connection));
    if (detour && attempt->workload->job->view.verbose) {
        char *remark = alloc_format("going through ssh: %s", detour);
        post_text(attempt, EVENT_REMARK, remark);
        free(remark);
    }
}

static void on_opened(void *self)
{
    static const struct comeback_events events = {ask_leave, finish};
    struct attempt *attempt = self;
    const struct rollout *rollout = &attempt->workload->job->rollout;
    note_route(attempt);
    attempt->place.link = connection_link(attempt->connection);
    if (rollout->verify || rollout->reboot) {
        attempt->phase = PHASE_BOOT_ID;
        attempt->comeback = comeback_prepare(&attempt->place, attempt->dialer, &events, attempt);
    } else {
        ask_leave(attempt);
    }
}

static void on_failed(void *self, const struct link_failure *failure)
{
    note_route(self);
    finish(self, &(struct result){.state = failure->state, .error = failure->cause});
}

void attempt_start(struct attempt **handle, const struct workload *workload, uv_loop_t *loop,
                   struct dialer *dialer, const struct task *task)
{
    static const struct link_events events = {on_opened, on_failed};
    struct attempt *attempt = alloc_zeroed(1, sizeof *attempt);
    *attempt = (struct attempt){
        .handle = handle,
        .workload = workload,
        .task = *task,
        .place = {loop, NULL, workload->vault, workload->job, &attempt->task},
        .dialer = dialer,
        .routine = routine_of(workload->job),
        .started = clock_wall_ms(),
        .started_steady = clock_steady_ms(),
    };
    attempt->connection = connection_open(dialer, task->node, &events, attempt);
    attempt->transport = connection_transport(attempt->connection);
    *handle = attempt;
}

void attempt_permit(struct attempt *attempt, size_t rank, bool permitted)
{
    static const struct execution_events events = {on_output, on_ended};
    if (attempt->task.rank != rank || attempt->phase != PHASE_READY)
        return;
    if (!permitted) {
        finish(attempt, &(struct result){.state = STATE_SKIPPED});
        return;
    }
    attempt->phase = PHASE_RUNNING;
    attempt->work =
        attempt->routine->start(&attempt->place, attempt->workload->input, &events, attempt);
}

void attempt_nudge(struct attempt *attempt)
{
    if (attempt->work)
        attempt->routine->nudge(attempt->work);
}

void attempt_cancel(struct attempt *attempt, const char *cause)
{
    if (attempt->comeback)
        comeback_cancel(attempt->comeback, cause);
    if (attempt->phase == PHASE_RUNNING) {
        attempt->routine->stop(attempt->work, STATE_CANCELLED, cause);
    } else if (attempt->phase != PHASE_COMEBACK) {
        struct error why;
        error_set(&why, "%s before the command was sent", cause);
        finish(attempt, &(struct result){.state = STATE_CANCELLED, .error = why.text});
    }
}
