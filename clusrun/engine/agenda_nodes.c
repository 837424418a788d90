/* One task for each wanted node, in the order of their ranks. */
#include "clusrun/engine/agenda.h"
#include "clusrun/sched/scheduler.h"
#include "common/alloc.h"

#include <stdlib.h>

struct node_agenda {
    struct agenda base;
    struct agenda_setup setup;
    struct scheduler *scheduler;
    size_t *ranks; /* by turn, which is the scheduler's number for a task */
    size_t *turns; /* by slot */
    size_t task_count;
};

static struct task task_of(const struct node_agenda *agenda, size_t turn, size_t slot)
{
    size_t rank = agenda->ranks[turn];
    return (struct task){.node = &agenda->setup.job->nodes[rank],
                         .rank = rank,
                         .slot = slot,
                         .round = agenda->setup.round};
}

static bool next(struct agenda *base, uint64_t now, struct task *task)
{
    struct node_agenda *agenda = (struct node_agenda *)base;
    if (!scheduler_next(agenda->scheduler, now, &agenda->turns[task->slot]))
        return false;
    *task = task_of(agenda, agenda->turns[task->slot], task->slot);
    sinks_begin(agenda->setup.sinks, task);
    return true;
}

static bool admit(struct agenda *base, uint64_t now, struct task *task)
{
    (void)now, (void)task;
    return !scheduler_halted(((struct node_agenda *)base)->scheduler);
}

static void announce(const struct node_agenda *agenda, const struct task *task,
                     struct result result)
{
    static const char *const reasons[] = {
        [HALT_CANARY] = "a canary did not pass",
        [HALT_BUDGET] = "more nodes failed than --max-failures allows",
        [HALT_ASKED] = "the run was stopped",
    };
    if (result.state == STATE_SKIPPED)
        result.error = reasons[scheduler_halted(agenda->scheduler)];
    result.round = agenda->setup.job->every ? task->round : 0;
    sinks_end(agenda->setup.sinks, task, &result, agenda->setup.tally);
}

static void end(struct agenda *base, uint64_t now, const struct task *task, enum reach reach,
                const struct result *result)
{
    struct node_agenda *agenda = (struct node_agenda *)base;
    (void)reach;
    announce(agenda, task, *result);
    scheduler_done(agenda->scheduler, agenda->turns[task->slot], result->state == STATE_OK, now);
}

static void halt(struct agenda *base)
{
    scheduler_halt(((struct node_agenda *)base)->scheduler);
}

static uint64_t wake_time(const struct agenda *base)
{
    return scheduler_pause_end(((const struct node_agenda *)base)->scheduler);
}

static bool is_finished(const struct agenda *base)
{
    return scheduler_is_finished(((const struct node_agenda *)base)->scheduler);
}

static void skip_the_rest(struct agenda *base)
{
    struct node_agenda *agenda = (struct node_agenda *)base;
    for (size_t turn = scheduler_started(agenda->scheduler); turn < agenda->task_count; turn++) {
        struct task task = task_of(agenda, turn, 0);
        announce(agenda, &task, (struct result){.state = STATE_SKIPPED});
    }
    scheduler_free(agenda->scheduler);
    free(agenda->ranks);
    free(agenda->turns);
    free(agenda);
}

struct agenda *agenda_of_nodes(struct agenda_setup setup)
{
    static const struct agenda_type type = {next,      admit,       end,          halt,
                                            wake_time, is_finished, skip_the_rest};
    const struct job *job = setup.job;
    struct node_agenda *agenda = alloc_zeroed(1, sizeof *agenda);
    *agenda = (struct node_agenda){.base.type = &type,
                                   .setup = setup,
                                   .ranks = alloc_zeroed(job->node_count, sizeof(size_t)),
                                   .turns = alloc_zeroed(setup.slots, sizeof(size_t))};
    for (size_t rank = 0; rank < job->node_count; rank++)
        if (!job->wanted || job->wanted[rank])
            agenda->ranks[agenda->task_count++] = rank;
    struct rollout rollout = job->rollout;
    rollout.fanout = setup.slots;
    agenda->scheduler = scheduler_new(&rollout, agenda->task_count);
    return &agenda->base;
}
