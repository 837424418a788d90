/* The steps of a sweep, each on the next node that has room. */
#include "clusrun/model/sweep_tally.h"
#include "clusrun/sched/schedule.h"
#include "clusrun/sched/sweeper.h"
#include "common/alloc.h"

#include <stdlib.h>

struct sweep_schedule {
    struct schedule base;
    struct schedule_setup setup;
    struct sweeper *sweeper;
    size_t *positions; /* by the sweeper's number for a step; NULL when all are wanted */
};

/* The plan's seats are to free(). */
static struct sweeper_plan plan_for(const struct targets *targets, const struct round *round,
                                    size_t slots)
{
    size_t *seats = alloc_zeroed(targets->count, sizeof *seats);
    for (size_t rank = 0; rank < targets->count; rank++)
        seats[rank] = round->wanted[rank] ? sweep_seats(&round->sweep, &targets->nodes[rank]) : 0;
    return (struct sweeper_plan){&round->rollout, sweep_wanted_count(&round->sweep), seats,
                                 targets->count, slots};
}

size_t schedule_sweep_slots(const struct targets *targets, const struct round *round)
{
    struct sweeper_plan plan = plan_for(targets, round, 0);
    size_t slots = sweeper_useful_slots(&plan);
    free((void *)plan.seats);
    return slots;
}

static bool next(struct schedule *base, uint64_t now, struct task *task)
{
    struct sweep_schedule *schedule = (struct sweep_schedule *)base;
    if (!sweeper_offer(schedule->sweeper, now, task->slot, &task->rank))
        return false;
    task->node = &schedule->setup.targets->nodes[task->rank];
    return true;
}

static bool admit(struct schedule *base, uint64_t now, struct task *task)
{
    struct sweep_schedule *schedule = (struct sweep_schedule *)base;
    size_t step = 0;
    if (!sweeper_assign(schedule->sweeper, now, task->slot, &step))
        return false;
    task->has_index = true;
    task->index = sweep_index(&schedule->setup.round->sweep,
                              schedule->positions ? schedule->positions[step] : step);
    sinks_begin(schedule->setup.sinks, task);
    return true;
}

static enum node_fault fault_of(enum state state)
{
    if (state == STATE_UNREACHABLE)
        return FAULT_PASSING;
    return state == STATE_UNTRUSTED || state == STATE_DENIED ? FAULT_LASTING : FAULT_NONE;
}

static void drop_node(const struct sweep_schedule *schedule, const struct task *task,
                      const struct result *result)
{
    struct task bare = {.node = task->node, .rank = task->rank, .slot = task->slot};
    tally_set(schedule->setup.tally, task->rank, result);
    sinks_withdraw(schedule->setup.sinks, &bare, result);
}

static void end(struct schedule *base, uint64_t now, const struct task *task, enum reach reach,
                const struct result *result)
{
    struct sweep_schedule *schedule = (struct sweep_schedule *)base;
    enum node_fault fault = fault_of(result->state);
    enum step_end how = result->state == STATE_OK ? STEP_OK : STEP_FAILED;
    /* Once output has been shown under its name, such as sudo's complaint, it needs a result. */
    if (reach == REACH_LOGIN || (reach == REACH_STARTED && result_was_never_sent(result)))
        how = STEP_UNSTARTED;

    struct result of_step = *result;
    of_step.has_index = true;
    of_step.index = task->index;
    if (how != STEP_UNSTARTED) {
        sinks_end(schedule->setup.sinks, task, &of_step, schedule->setup.tally);
    } else if (task->has_index) {
        sinks_withdraw(schedule->setup.sinks, task, &of_step);
    }
    if (sweeper_end(schedule->sweeper, now, task->slot, how, fault))
        drop_node(schedule, task, result);
}

static void halt(struct schedule *base)
{
    sweeper_halt(((struct sweep_schedule *)base)->sweeper);
}

static uint64_t wake_time(const struct schedule *base)
{
    return sweeper_wake_time(((const struct sweep_schedule *)base)->sweeper);
}

static bool is_finished(const struct schedule *base)
{
    return sweeper_is_finished(((const struct sweep_schedule *)base)->sweeper);
}

static void explain_the_rest(struct schedule *base)
{
    static const char *const reasons[] = {
        [HALT_NONE] = "no node was left",
        [HALT_CANARY] = "a canary did not pass",
        [HALT_BUDGET] = "more steps failed than --max-failures allows",
        [HALT_ASKED] = "the run was stopped",
    };
    struct sweep_schedule *schedule = (struct sweep_schedule *)base;
    sweep_tally_explain_skipped(tally_of_sweep(schedule->setup.tally),
                                reasons[sweeper_halted(schedule->sweeper)]);
    sweeper_free(schedule->sweeper);
    free(schedule->positions);
    free(schedule);
}

struct schedule *schedule_of_sweep(struct schedule_setup setup)
{
    static const struct schedule_type type = {next,        admit,           end, halt, wake_time,
                                              is_finished, explain_the_rest};
    const struct sweep *sweep = &setup.round->sweep;
    struct sweeper_plan plan = plan_for(setup.targets, setup.round, setup.slots);
    struct sweep_schedule *schedule = alloc_zeroed(1, sizeof *schedule);
    *schedule = (struct sweep_schedule){{&type}, setup, sweeper_new(&plan), NULL};
    free((void *)plan.seats);
    if (sweep->wanted)
        schedule->positions = alloc_zeroed(plan.step_count, sizeof(size_t));
    for (size_t position = 0, step = 0; sweep->wanted && position < sweep->count; position++)
        if (sweep->wanted[position])
            schedule->positions[step++] = position;
    tally_expect_sweep(setup.tally, sweep);
    return &schedule->base;
}
