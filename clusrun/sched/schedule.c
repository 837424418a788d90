#include "clusrun/sched/schedule.h"

#include "clusrun/model/sweep_tally.h"
#include "clusrun/sched/lineup.h"
#include "clusrun/sched/sweeper.h"
#include "common/alloc.h"

#include <stdlib.h>
#include <string.h>

struct schedule {
    struct schedule_setup setup;
    struct scheduler *scheduler;
    struct sweeper *sweeper; /* NULL unless the round is a sweep */
    struct lineup *lineup;   /* NULL if it is */

    /* A sweep's uncollected indexes come first, each on its node. The sweeper has the others. */
    struct round others;
    bool *omitted;
    size_t collections_begun;
    size_t collections_ended;
};

struct schedule_needs schedule_needs(const struct targets *targets, const struct round *round,
                                     bool all_nodes)
{
    if (round->sweep.count)
        return (struct schedule_needs){sweeper_useful_slots(targets, round), true};
    size_t tasks = all_nodes ? targets->count : round_node_count(round, targets);
    tasks += tasks == 0;
    return (struct schedule_needs){tasks < round->rollout.fanout ? tasks : round->rollout.fanout,
                                   false};
}

static void set_uncollected_aside(struct schedule *schedule, const struct round *round)
{
    schedule->others = *round;
    if (!round->uncollected_count)
        return;
    schedule->others.omitted = schedule->omitted = alloc_zeroed(round->sweep.count, sizeof(bool));
    memcpy(schedule->omitted, round->omitted, round->sweep.count * sizeof(bool));
    for (size_t i = 0, position = 0; i < round->uncollected_count; i++)
        if (sweep_find(&round->sweep, round->uncollected[i].result.index, &position))
            schedule->omitted[position] = true;
}

struct schedule *schedule_new(struct schedule_setup setup)
{
    struct rollout rollout = setup.round->rollout;
    rollout.fanout = setup.slots;
    struct schedule *schedule = alloc_zeroed(1, sizeof *schedule);
    schedule->setup = setup;
    set_uncollected_aside(schedule, setup.round);
    schedule->scheduler =
        scheduler_new(&rollout, round_task_count(&schedule->others, setup.targets));
    if (setup.round->sweep.count) {
        schedule->sweeper =
            sweeper_new(setup.targets, &schedule->others, setup.slots, schedule->scheduler);
        tally_expect_sweep(setup.tally, &setup.round->sweep);
    } else {
        schedule->lineup = lineup_new(setup.targets, setup.round, setup.slots, schedule->scheduler);
    }
    return schedule;
}

static struct task task_on(const struct schedule *schedule, size_t rank, size_t slot)
{
    const struct result *earlier = schedule->setup.round->earlier;
    return (struct task){.node = &schedule->setup.targets->nodes[rank],
                         .rank = rank,
                         .slot = slot,
                         .round = schedule->setup.round->number,
                         .is_durable = schedule->setup.targets->durability.is_on,
                         .uncollected = earlier && earlier[rank].spool ? &earlier[rank] : NULL};
}

static bool is_collecting(const struct schedule *schedule)
{
    return schedule->collections_ended < (scheduler_halted(schedule->scheduler)
                                              ? schedule->collections_begun
                                              : schedule->others.uncollected_count);
}

static bool next_collection(struct schedule *schedule, struct task *task)
{
    if (schedule->collections_begun == schedule->others.uncollected_count ||
        scheduler_halted(schedule->scheduler))
        return false;
    const struct uncollected_index *next =
        &schedule->others.uncollected[schedule->collections_begun++];
    *task = task_on(schedule, next->rank, task->slot);
    task->uncollected = &next->result;
    return true;
}

bool schedule_next(struct schedule *schedule, uint64_t now, struct task *task)
{
    size_t rank = 0;
    const struct batch *begun = NULL;
    if (is_collecting(schedule))
        return next_collection(schedule, task);
    if (schedule->sweeper ? !sweeper_next_node(schedule->sweeper, now, task->slot, &rank)
                          : !lineup_next(schedule->lineup, now, &rank, &begun))
        return false;
    if (begun)
        sinks_batch(schedule->setup.sinks, begun);
    *task = task_on(schedule, rank, task->slot);
    if (!schedule->sweeper)
        sinks_begin(schedule->setup.sinks, task);
    return true;
}

bool schedule_admit(struct schedule *schedule, uint64_t now, struct task *task)
{
    size_t position = 0;
    if (!schedule->sweeper)
        return !scheduler_halted(schedule->scheduler);
    if (task->uncollected ? scheduler_halted(schedule->scheduler) != HALT_NONE
                          : !sweeper_next_index(schedule->sweeper, now, task->slot, &position))
        return false;
    task->has_index = true;
    task->index = task->uncollected ? task->uncollected->index
                                    : sweep_index(&schedule->setup.round->sweep, position);
    sinks_begin(schedule->setup.sinks, task);
    return true;
}

static const char *why_skipped(const struct schedule *schedule)
{
    switch (scheduler_halted(schedule->scheduler)) {
    case HALT_CANARY:
        return "a canary did not pass";
    case HALT_BUDGET:
        return schedule->sweeper ? "more steps failed than --max-failures allows"
                                 : "more nodes failed than --max-failures allows";
    case HALT_ASKED:
        return "the run was stopped";
    default:
        return schedule->sweeper ? "no node was left" : NULL;
    }
}

static void report_node(const struct schedule *schedule, const struct task *task,
                        struct result result)
{
    if (result.state == STATE_SKIPPED)
        result.error = why_skipped(schedule);
    if (!result.error && lineup_left_out(schedule->lineup, task->rank))
        result.error = lineup_why_not(schedule->lineup, task->rank);
    result.round = task->round;
    result.changes.is_known = schedule->setup.round->tells_changes;
    sinks_end(schedule->setup.sinks, task, &result, schedule->setup.tally);
}

static void end_in_sweep(struct schedule *schedule, uint64_t now, const struct task *task,
                         enum reach reach, const struct result *result)
{
    /* Once output has been shown under its index, such as sudo's complaint, it needs a result. */
    bool has_run =
        reach == REACH_OUTPUT || (reach == REACH_STARTED && !result_was_never_sent(result));
    struct result indexed = *result;
    indexed.has_index = true;
    indexed.index = task->index;
    if (has_run)
        sinks_end(schedule->setup.sinks, task, &indexed, schedule->setup.tally);
    else if (task->has_index)
        sinks_withdraw(schedule->setup.sinks, task, &indexed);

    if (task->uncollected) {
        schedule->collections_ended++;
    } else if (sweeper_end(schedule->sweeper, now, task->slot, has_run, result->state)) {
        struct task of_node = task_on(schedule, task->rank, task->slot);
        tally_set(schedule->setup.tally, task->rank, result);
        sinks_withdraw(schedule->setup.sinks, &of_node, result);
    }
}

void schedule_end(struct schedule *schedule, uint64_t now, const struct task *task,
                  enum reach reach, const struct result *result)
{
    if (schedule->sweeper) {
        end_in_sweep(schedule, now, task, reach, result);
    } else {
        report_node(schedule, task, *result);
        lineup_end(schedule->lineup, now, task->rank, result->state == STATE_OK);
    }
}

void schedule_halt(struct schedule *schedule)
{
    scheduler_halt(schedule->scheduler, HALT_ASKED);
}

uint64_t schedule_wake_time(const struct schedule *schedule)
{
    return schedule->sweeper ? sweeper_wake_time(schedule->sweeper)
                             : scheduler_pause_end(schedule->scheduler);
}

bool schedule_is_finished(const struct schedule *schedule)
{
    return schedule->sweeper ? !is_collecting(schedule) && sweeper_is_finished(schedule->sweeper)
                             : lineup_is_finished(schedule->lineup);
}

void schedule_close(struct schedule *schedule)
{
    /* Indexes that never started may be very many, so they are only counted. */
    if (schedule->sweeper) {
        sweep_tally_explain_skipped(tally_of_sweep(schedule->setup.tally), why_skipped(schedule));
        sweeper_free(schedule->sweeper);
    } else {
        for (size_t rank = 0; rank < schedule->setup.targets->count; rank++) {
            struct task task = task_on(schedule, rank, 0);
            if (lineup_left_out(schedule->lineup, rank))
                report_node(schedule, &task, (struct result){.state = STATE_SKIPPED});
        }
        lineup_free(schedule->lineup);
    }
    scheduler_free(schedule->scheduler);
    free(schedule->omitted);
    free(schedule);
}
