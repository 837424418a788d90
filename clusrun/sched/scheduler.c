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
    size_t wave_end; /* no task from here on starts until all before it have ended */
    uint64_t pause_end;
    enum halt halt;
};

static size_t count_of(struct amount amount, size_t whole)
{
    return amount.percent ? whole * amount.value / 100 : amount.value;
}

static void open_wave(struct scheduler *scheduler, size_t size)
{
    size_t left = scheduler->task_count - scheduler->started;
    scheduler->wave_end = scheduler->started + (size < left ? size : left);
}

struct scheduler *scheduler_new(const struct rollout *rollout, size_t task_count)
{
    struct scheduler *scheduler = alloc_zeroed(1, sizeof *scheduler);
    scheduler->task_count = task_count;
    scheduler->fanout = rollout->fanout;
    scheduler->canaries = rollout->canary;
    scheduler->pause = rollout->pause;
    scheduler->budget =
        rollout->max_failures.given ? count_of(rollout->max_failures, task_count) : task_count;
    scheduler->batch = rollout->pause ? rollout->fanout : task_count;
    if (rollout->batch.given)
        scheduler->batch = count_of(rollout->batch, task_count);
    if (!scheduler->batch)
        scheduler->batch = 1;
    open_wave(scheduler, scheduler->canaries ? scheduler->canaries : scheduler->batch);
    return scheduler;
}

void scheduler_free(struct scheduler *scheduler)
{
    free(scheduler);
}

size_t scheduler_due(const struct scheduler *scheduler, uint64_t now)
{
    return scheduler->halt || now < scheduler->pause_end ? 0
                                                         : scheduler->wave_end - scheduler->started;
}

bool scheduler_next(struct scheduler *scheduler, uint64_t now, size_t *task)
{
    if (!scheduler_due(scheduler, now) || scheduler->running == scheduler->fanout)
        return false;
    scheduler->pause_end = 0;
    scheduler->running++;
    *task = scheduler->started++;
    return true;
}

static void halt_for(struct scheduler *scheduler, enum halt reason)
{
    if (!scheduler->halt)
        scheduler->halt = reason;
}

void scheduler_done(struct scheduler *scheduler, size_t task, bool ok, uint64_t now)
{
    scheduler->running--;
    if (!ok && task < scheduler->canaries)
        halt_for(scheduler, HALT_CANARY);
    if (!ok && ++scheduler->failures > scheduler->budget)
        halt_for(scheduler, HALT_BUDGET);
    if (!scheduler->running && scheduler->started == scheduler->wave_end) {
        open_wave(scheduler, scheduler->batch);
        scheduler->pause_end = scheduler->pause ? now + scheduler->pause : 0;
    }
}

void scheduler_halt(struct scheduler *scheduler)
{
    halt_for(scheduler, HALT_ASKED);
}

enum halt scheduler_halted(const struct scheduler *scheduler)
{
    return scheduler->halt;
}

uint64_t scheduler_pause_end(const struct scheduler *scheduler)
{
    return scheduler->pause_end;
}

size_t scheduler_started(const struct scheduler *scheduler)
{
    return scheduler->started;
}

size_t scheduler_running(const struct scheduler *scheduler)
{
    return scheduler->running;
}

bool scheduler_is_finished(const struct scheduler *scheduler)
{
    return !scheduler->running && (scheduler->halt || scheduler->started == scheduler->task_count);
}
