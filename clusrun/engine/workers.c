#include "clusrun/engine/workers.h"

#include "clusrun/action/action.h"
#include "common/alloc.h"
#include "common/notice.h"
#include "common/thread.h"

#include <stdlib.h>

enum request_kind {
    REQUEST_BEGIN,
    REQUEST_PERMIT,
    REQUEST_NUDGE,
    REQUEST_CANCEL,
    REQUEST_QUIT
};

struct worker_request {
    enum request_kind kind;
    bool is_permitted;
    struct task task;
    const char *cause;
};

struct worker {
    const struct engine_context *context;
    pthread_t thread;
    uv_async_t wakeup;

    pthread_mutex_t lock; /* guards the requests */
    struct worker_request *requests;
    size_t request_count;
    size_t request_capacity;

    /* Only the worker's own thread touches these. */
    uv_loop_t loop;
    struct dialer *dialer;
    struct pool *pool;
    struct attempt **attempts; /* by slot */
    const char *cancel_cause;
};

struct workers {
    size_t count;
    struct worker each[];
};

static void carry_out(struct worker *worker, const struct worker_request *request)
{
    struct attempt **attempt = &worker->attempts[request->task.slot];
    switch (request->kind) {
    case REQUEST_BEGIN:
        attempt_start(attempt, worker->context, &worker->loop, worker->dialer, worker->pool,
                      &request->task);
        if (worker->cancel_cause)
            attempt_cancel(*attempt, worker->cancel_cause);
        break;
    case REQUEST_PERMIT:
        if (*attempt)
            attempt_permit(*attempt, &request->task, request->is_permitted);
        break;
    case REQUEST_NUDGE:
        for (size_t slot = 0; slot < worker->context->fanout; slot++)
            if (worker->attempts[slot])
                attempt_nudge(worker->attempts[slot]);
        break;
    case REQUEST_CANCEL:
        worker->cancel_cause = request->cause;
        for (size_t slot = 0; request->cause && slot < worker->context->fanout; slot++)
            if (worker->attempts[slot])
                attempt_cancel(worker->attempts[slot], request->cause);
        break;
    case REQUEST_QUIT:
        pool_close(worker->pool);
        dialer_close(worker->dialer);
        uv_close((uv_handle_t *)&worker->wakeup, NULL);
        break;
    }
}

static void on_wakeup(uv_async_t *wakeup)
{
    struct worker *worker = wakeup->data;
    MUST(pthread_mutex_lock(&worker->lock));
    struct worker_request *requests = worker->requests;
    size_t count = worker->request_count;
    worker->requests = NULL;
    worker->request_count = worker->request_capacity = 0;
    MUST(pthread_mutex_unlock(&worker->lock));
    for (size_t i = 0; i < count; i++)
        carry_out(worker, &requests[i]);
    free(requests);
}

static void *run_loop(void *self)
{
    struct worker *worker = self;
    MUST(uv_run(&worker->loop, UV_RUN_DEFAULT));
    return NULL;
}

/* It wakes the worker under the lock, or a quit could close the handle just before it is used. */
static void queue(struct worker *worker, struct worker_request request)
{
    MUST(pthread_mutex_lock(&worker->lock));
    size_t count = worker->request_count;
    bool is_repeated =
        request.kind == REQUEST_NUDGE && count && worker->requests[count - 1].kind == REQUEST_NUDGE;
    if (!is_repeated) {
        worker->requests =
            alloc_grow(worker->requests, &worker->request_capacity, count + 1, sizeof request);
        worker->requests[worker->request_count++] = request;
        MUST(uv_async_send(&worker->wakeup));
    }
    MUST(pthread_mutex_unlock(&worker->lock));
}

static void end_worker(struct worker *worker, bool has_thread)
{
    queue(worker, (struct worker_request){.kind = REQUEST_QUIT});
    if (has_thread)
        MUST(pthread_join(worker->thread, NULL));
    else
        run_loop(worker);
    MUST(uv_loop_close(&worker->loop));
    MUST(pthread_mutex_destroy(&worker->lock));
    free(worker->attempts);
}

static bool start_worker(struct worker *worker, const struct engine_context *context,
                         struct error *err)
{
    int status = uv_loop_init(&worker->loop);
    if (status != 0)
        return error_system(err, -status, "cannot start a thread's loop");
    worker->context = context;
    worker->attempts = alloc_zeroed(context->fanout, sizeof(struct attempt *));
    worker->dialer = dialer_new(context->transport, &worker->loop, context->fanout);
    /* One for the command, and one to stop it with. */
    size_t sessions = 2 + context->round->action->type->extra_sessions;
    worker->pool =
        pool_new(&worker->loop, worker->dialer, context->kept, sessions, context->has_rounds);
    MUST(pthread_mutex_init(&worker->lock, NULL));
    MUST(uv_async_init(&worker->loop, &worker->wakeup, on_wakeup));
    worker->wakeup.data = worker;
    if (thread_start(&worker->thread, run_loop, worker, err))
        return true;
    end_worker(worker, false);
    return false;
}

struct workers *workers_start(const struct engine_context *context, size_t count, struct error *err)
{
    struct workers *workers = alloc_zeroed(1, sizeof *workers + count * sizeof(struct worker));
    while (workers->count < count && start_worker(&workers->each[workers->count], context, err))
        workers->count++;
    if (!workers->count) {
        free(workers);
        return NULL;
    }
    if (workers->count < count) {
        /* The system is at a limit, and the run has other threads and processes yet to start. */
        notice("working with one thread, not %zu: %s", count, err->text);
        error_dismiss(err);
        while (workers->count > 1)
            end_worker(&workers->each[--workers->count], true);
    }
    return workers;
}

void workers_join(struct workers *workers)
{
    for (size_t i = 0; workers && i < workers->count; i++)
        end_worker(&workers->each[i], true);
    free(workers);
}

void workers_begin(struct workers *workers, const struct task *task)
{
    queue(&workers->each[task->rank % workers->count],
          (struct worker_request){.kind = REQUEST_BEGIN, .task = *task});
}

void workers_permit(struct workers *workers, const struct task *task, bool is_permitted)
{
    queue(&workers->each[task->rank % workers->count],
          (struct worker_request){REQUEST_PERMIT, is_permitted, *task, NULL});
}

void workers_nudge(struct workers *workers)
{
    for (size_t i = 0; i < workers->count; i++)
        queue(&workers->each[i], (struct worker_request){.kind = REQUEST_NUDGE});
}

void workers_cancel(struct workers *workers, const char *cause)
{
    for (size_t i = 0; i < workers->count; i++)
        queue(&workers->each[i], (struct worker_request){.kind = REQUEST_CANCEL, .cause = cause});
}
