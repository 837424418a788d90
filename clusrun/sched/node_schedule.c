/* One task for each wanted node, in the order of their ranks. */
#include "clusrun/sched/schedule.h"
#include "clusrun/sched/scheduler.h"
#include "common/alloc.h"

#include <stdlib.h>

struct node_schedule {
    struct schedule base;
    struct schedule_setup setup;
    struct scheduler *scheduler;
    size_t *ranks; /* by turn, which is the scheduler's number for a task */
    size_t *turns; /* by slot */
    size_t task_count;
};

static struct task task_of(const struct node_schedule *schedule, size_t turn, size_t slot)
{
    size_t rank = schedule->ranks[turn];
    return (struct task){.node = &schedule->setup.targets->nodes[rank],
                         .rank = rank,
                         .slot = slot,
                         .round = schedule->setup.round->number};
}

static bool next(struct schedule *base, uint64_t now, struct task *task)
{
    struct node_schedule *schedule = (struct node_schedule *)base;
    if (!scheduler_next(schedule->scheduler, now, &schedule->turns[task->slot]))
        return false;
    *task = task_of(schedule, schedule->turns[task->slot], task->slot);
    sinks_begin(schedule->setup.sinks, task);
    return true;
}

static bool admit(struct schedule *base, uint64_t now, struct task *task)
{
    (void)now, (void)task;
    return !scheduler_halted(((struct node_schedule *)base)->scheduler);
}

static void announce(const struct node_schedule *schedule, const struct task *task,
                     struct result result)
{
    static const char *const reasons[] = {
        [HALT_CANARY] = "a canary did not pass",
        [HALT_BUDGET] = "more nodes failed than --max-failures allows",
        [HALT_ASKED] = "the run was stopped",
    };
    if (result.state == STATE_SKIPPED)
        result.error = reasons[scheduler_halted(schedule->scheduler)];
    result.round = task->round;
    sinks_end(schedule->setup.sinks, task, &result, schedule->setup.tally);
}

static void end(struct schedule *base, uint64_t now, const struct task *task, enum reach reach,
                const struct result *result)
{
    struct node_schedule *schedule = (struct node_schedule *)base;
    (void)reach;
    announce(schedule, task, *result);
    scheduler_done(schedule->scheduler, schedule->turns[task->slot], result->state == STATE_OK,
                   now);
}

static void halt(struct schedule *base)
{
    scheduler_halt(((struct node_schedule *)base)->scheduler);
}

static uint64_t wake_time(const struct schedule *base)
{
    return scheduler_pause_end(((const struct node_schedule *)base)->scheduler);
}

static bool is_finished(const struct schedule *base)
{
    return scheduler_is_finished(((const struct node_schedule *)base)->scheduler);
}

static void skip_the_rest(struct schedule *base)
{
    struct node_schedule *schedule = (struct node_schedule *)base;
    for (size_t turn = scheduler_started(schedule->scheduler); turn < schedule->task_count;
         turn++) {
        struct task task = task_of(schedule, turn, 0);
        announce(schedule, &task, (struct result){.state = STATE_SKIPPED});
    }
    scheduler_free(schedule->scheduler);
    free(schedule->ranks);
    free(schedule->turns);
    free(schedule);
}

struct schedule *schedule_of_nodes(struct schedule_setup setup)
{
    static const struct schedule_type type = {next,      admit,       end,          halt,
                                              wake_time, is_finished, skip_the_rest};
    struct node_schedule *schedule = alloc_zeroed(1, sizeof *schedule);
    *schedule = (struct node_schedule){.base.type = &type,
                                       .setup = setup,
                                       .ranks = alloc_zeroed(setup.targets->count, sizeof(size_t)),
                                       .turns = alloc_zeroed(setup.slots, sizeof(size_t))};
    for (size_t rank = 0; rank < setup.targets->count; rank++)
        if (setup.round->wanted[rank])
            schedule->ranks[schedule->task_count++] = rank;
    struct rollout rollout = setup.round->rollout;
    rollout.fanout = setup.slots;
    schedule->scheduler = scheduler_new(&rollout, schedule->task_count);
    return &schedule->base;
}
