#include "clusrun/engine/worker.h"

#include "clusrun/action/action.h"
#include "common/alloc.h"
#include "common/thread.h"

#include <pthread.h>
#include <stdlib.h>

enum order_kind {
    ORDER_BEGIN,
    ORDER_PERMIT,
    ORDER_FORBID,
    ORDER_NUDGE,
    ORDER_CANCEL,
    ORDER_QUIT
};

struct order {
    enum order_kind kind;
    struct task task;
    const char *cause;
};

struct worker {
    const struct workload *workload;
    pthread_t thread;
    uv_async_t bell;

    pthread_mutex_t lock;
    struct order *orders;
    size_t order_count;
    size_t order_capacity;

    /* Only its own thread touches these. */
    uv_loop_t loop;
    struct dialer *dialer;
    struct pool *pool;
    struct attempt **attempts; /* by slot */
    const char *cancel_cause;
};

static void carry_out(struct worker *worker, const struct order *order)
{
    struct attempt **attempt = &worker->attempts[order->task.slot];
    switch (order->kind) {
    case ORDER_BEGIN:
        attempt_start(attempt, worker->workload, &worker->loop, worker->pool, &order->task);
        if (worker->cancel_cause)
            attempt_cancel(*attempt, worker->cancel_cause);
        break;
    case ORDER_PERMIT:
    case ORDER_FORBID:
        if (*attempt)
            attempt_permit(*attempt, &order->task, order->kind == ORDER_PERMIT);
        break;
    case ORDER_NUDGE:
        for (size_t slot = 0; slot < worker->workload->fanout; slot++)
            if (worker->attempts[slot])
                attempt_nudge(worker->attempts[slot]);
        break;
    case ORDER_CANCEL:
        worker->cancel_cause = order->cause;
        for (size_t slot = 0; order->cause && slot < worker->workload->fanout; slot++)
            if (worker->attempts[slot])
                attempt_cancel(worker->attempts[slot], order->cause);
        break;
    case ORDER_QUIT:
        pool_close(worker->pool);
        dialer_close(worker->dialer);
        uv_close((uv_handle_t *)&worker->bell, NULL);
        break;
    }
}

static void on_bell(uv_async_t *bell)
{
    struct worker *worker = bell->data;
    MUST(pthread_mutex_lock(&worker->lock));
    struct order *orders = worker->orders;
    size_t count = worker->order_count;
    worker->orders = NULL;
    worker->order_count = worker->order_capacity = 0;
    MUST(pthread_mutex_unlock(&worker->lock));
    for (size_t i = 0; i < count; i++)
        carry_out(worker, &orders[i]);
    free(orders);
}

static void *run(void *self)
{
    struct worker *worker = self;
    MUST(uv_run(&worker->loop, UV_RUN_DEFAULT));
    return NULL;
}

/* The bell rings under the lock, so that it cannot be closed in the meantime. */
static void give(struct worker *worker, struct order order)
{
    MUST(pthread_mutex_lock(&worker->lock));
    size_t count = worker->order_count;
    if (order.kind != ORDER_NUDGE || !count || worker->orders[count - 1].kind != ORDER_NUDGE) {
        worker->orders =
            alloc_grow(worker->orders, &worker->order_capacity, count + 1, sizeof order);
        worker->orders[worker->order_count++] = order;
        MUST(uv_async_send(&worker->bell));
    }
    MUST(pthread_mutex_unlock(&worker->lock));
}

static void free_worker(struct worker *worker)
{
    MUST(uv_loop_close(&worker->loop));
    MUST(pthread_mutex_destroy(&worker->lock));
    free(worker->attempts);
    free(worker);
}

struct worker *worker_start(const struct workload *workload, struct error *err)
{
    struct worker *worker = alloc_zeroed(1, sizeof *worker);
    int status = uv_loop_init(&worker->loop);
    if (status != 0) {
        free(worker);
        error_system(err, -status, "cannot start a thread's loop");
        return NULL;
    }
    worker->workload = workload;
    worker->attempts = alloc_zeroed(workload->fanout, sizeof(struct attempt *));
    worker->dialer = dialer_new(workload->transport, &worker->loop, workload->fanout);
    /* One for the command, and one to stop it with. */
    size_t sessions = 2 + workload->round->action->type->extra_sessions;
    worker->pool =
        pool_new(&worker->loop, worker->dialer, workload->kept, sessions, workload->has_rounds);
    MUST(pthread_mutex_init(&worker->lock, NULL));
    MUST(uv_async_init(&worker->loop, &worker->bell, on_bell));
    worker->bell.data = worker;
    if (thread_start(&worker->thread, run, worker, err))
        return worker;
    give(worker, (struct order){.kind = ORDER_QUIT});
    run(worker);
    free_worker(worker);
    return NULL;
}

void worker_join(struct worker *worker)
{
    give(worker, (struct order){.kind = ORDER_QUIT});
    MUST(pthread_join(worker->thread, NULL));
    free_worker(worker);
}

void worker_begin(struct worker *worker, const struct task *task)
{
    give(worker, (struct order){.kind = ORDER_BEGIN, .task = *task});
}

void worker_permit(struct worker *worker, const struct task *task, bool permitted)
{
    give(worker, (struct order){.kind = permitted ? ORDER_PERMIT : ORDER_FORBID, .task = *task});
}

void worker_nudge(struct worker *worker)
{
    give(worker, (struct order){.kind = ORDER_NUDGE});
}

void worker_cancel(struct worker *worker, const char *cause)
{
    give(worker, (struct order){.kind = ORDER_CANCEL, .cause = cause});
}
