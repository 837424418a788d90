#include "clusrun/sched/scheduler.h"

#include "common/alloc.h"

#include <stdlib.h>

struct scheduler {
    size_t task_count;
    size_t fanout;
    size_t canaries;
    size_t batch;
    size_t budget;
    uint64_t pause;

    size_t started;
    size_t running;
    size_t failures;
    size_t batch_end; /* no task from here on starts until all before it have ended */
    uint64_t pause_end;
    enum halt halt;
};

static void open_batch(struct scheduler *scheduler, size_t size)
{
    size_t left = scheduler->task_count - scheduler->started;
    scheduler->batch_end = scheduler->started + (size < left ? size : left);
}

struct scheduler *scheduler_new(const struct rollout *rollout, size_t task_count)
{
    struct scheduler *scheduler = alloc_zeroed(1, sizeof *scheduler);
    scheduler->task_count = task_count;
    scheduler->fanout = rollout->fanout;
    scheduler->canaries = rollout->canary;
    scheduler->pause = rollout->pause;
    scheduler->budget =
        rollout->max_failures.given ? amount_count(rollout->max_failures, task_count) : task_count;
    size_t batch = rollout_batch_size(rollout, task_count);
    scheduler->batch = batch ? batch : task_count;
    open_batch(scheduler, scheduler->canaries ? scheduler->canaries : scheduler->batch);
    return scheduler;
}

void scheduler_free(struct scheduler *scheduler)
{
    free(scheduler);
}

size_t scheduler_due(const struct scheduler *scheduler, uint64_t now)
{
    return scheduler->halt || now < scheduler->pause_end
               ? 0
               : scheduler->batch_end - scheduler->started;
}

bool scheduler_start(struct scheduler *scheduler, uint64_t now)
{
    if (!scheduler_due(scheduler, now) || scheduler->running == scheduler->fanout)
        return false;
    scheduler->pause_end = 0;
    scheduler->running++;
    scheduler->started++;
    return true;
}

void scheduler_halt(struct scheduler *scheduler, enum halt reason)
{
    if (!scheduler->halt)
        scheduler->halt = reason;
}

void scheduler_end_batch(struct scheduler *scheduler, uint64_t now)
{
    if (scheduler->started < scheduler->canaries)
        return;
    open_batch(scheduler, scheduler->batch);
    scheduler->pause_end = scheduler->pause ? now + scheduler->pause : 0;
}

void scheduler_done(struct scheduler *scheduler, bool ok, uint64_t now)
{
    scheduler->running--;
    /* The canaries are a batch of their own, so no other task has started while one runs. */
    if (!ok && scheduler->started <= scheduler->canaries)
        scheduler_halt(scheduler, HALT_CANARY);
    if (!ok && ++scheduler->failures > scheduler->budget)
        scheduler_halt(scheduler, HALT_BUDGET);
    if (!scheduler->running && scheduler->started == scheduler->batch_end)
        scheduler_end_batch(scheduler, now);
}

enum halt scheduler_halted(const struct scheduler *scheduler)
{
    return scheduler->halt;
}

uint64_t scheduler_pause_end(const struct scheduler *scheduler)
{
    return scheduler->pause_end;
}

bool scheduler_is_finished(const struct scheduler *scheduler)
{
    return !scheduler->running && (scheduler->halt || scheduler->started == scheduler->task_count);
}
