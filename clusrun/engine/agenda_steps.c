/* The steps of a sweep, each on the next node that has room. */
#include "clusrun/engine/agenda.h"
#include "clusrun/model/steps.h"
#include "clusrun/sched/sweeper.h"
#include "common/alloc.h"
#include "common/notice.h"

#include <stdlib.h>

struct step_agenda {
    struct agenda base;
    struct agenda_setup setup;
    struct sweeper *sweeper;
    size_t *positions; /* by the sweeper's number for a step; NULL when all are wanted */
};

/* The plan's seats are to free(). */
static struct sweeper_plan plan_for(const struct job *job, size_t slots)
{
    size_t *seats = alloc_zeroed(job->node_count, sizeof *seats);
    for (size_t rank = 0; rank < job->node_count; rank++)
        seats[rank] =
            !job->wanted || job->wanted[rank] ? sweep_seats(&job->sweep, &job->nodes[rank]) : 0;
    return (struct sweeper_plan){&job->rollout, sweep_wanted_count(&job->sweep), seats,
                                 job->node_count, slots};
}

size_t agenda_slots_for_steps(const struct job *job)
{
    struct sweeper_plan plan = plan_for(job, 0);
    size_t slots = sweeper_useful_slots(&plan);
    free((void *)plan.seats);
    return slots;
}

static bool next(struct agenda *base, uint64_t now, struct task *task)
{
    struct step_agenda *agenda = (struct step_agenda *)base;
    if (!sweeper_offer(agenda->sweeper, now, task->slot, &task->rank))
        return false;
    task->node = &agenda->setup.job->nodes[task->rank];
    return true;
}

static bool admit(struct agenda *base, uint64_t now, struct task *task)
{
    struct step_agenda *agenda = (struct step_agenda *)base;
    size_t step = 0;
    if (!sweeper_assign(agenda->sweeper, now, task->slot, &step))
        return false;
    task->is_step = true;
    task->index =
        sweep_index(&agenda->setup.job->sweep, agenda->positions ? agenda->positions[step] : step);
    sinks_begin(agenda->setup.sinks, task);
    return true;
}

static enum node_fault fault_of(enum state state)
{
    if (state == STATE_UNREACHABLE)
        return FAULT_PASSING;
    return state == STATE_UNTRUSTED || state == STATE_DENIED ? FAULT_LASTING : FAULT_NONE;
}

static void drop_node(const struct step_agenda *agenda, const struct task *task,
                      const struct result *result)
{
    struct task bare = {.node = task->node, .rank = task->rank, .slot = task->slot};
    if (!agenda->setup.job->view.no_summary)
        notice("going on without %s: %s: %s", task->node->name, state_name(result->state),
               result->error ? result->error : "");
    tally_set(agenda->setup.tally, task->rank, result);
    sinks_withdraw(agenda->setup.sinks, &bare, result);
}

static void end(struct agenda *base, uint64_t now, const struct task *task, enum reach reach,
                const struct result *result)
{
    struct step_agenda *agenda = (struct step_agenda *)base;
    enum node_fault fault = fault_of(result->state);
    enum step_end how = result->state == STATE_OK ? STEP_OK : STEP_FAILED;
    /* Once output has been shown under its name, such as sudo's complaint, it needs a result. */
    if (reach == REACH_LOGIN || (reach == REACH_STARTED && result_was_never_sent(result)))
        how = STEP_UNSTARTED;

    struct result of_step = *result;
    of_step.is_step = true;
    of_step.index = task->index;
    if (how != STEP_UNSTARTED) {
        sinks_end(agenda->setup.sinks, task, &of_step, agenda->setup.tally);
    } else if (task->is_step) {
        sinks_withdraw(agenda->setup.sinks, task, &of_step);
    }
    if (sweeper_end(agenda->sweeper, now, task->slot, how, fault))
        drop_node(agenda, task, result);
}

static void halt(struct agenda *base)
{
    sweeper_halt(((struct step_agenda *)base)->sweeper);
}

static uint64_t wake_time(const struct agenda *base)
{
    return sweeper_wake_time(((const struct step_agenda *)base)->sweeper);
}

static bool is_finished(const struct agenda *base)
{
    return sweeper_is_finished(((const struct step_agenda *)base)->sweeper);
}

static void explain_the_rest(struct agenda *base)
{
    static const char *const reasons[] = {
        [HALT_NONE] = "no node was left",
        [HALT_CANARY] = "a canary did not pass",
        [HALT_BUDGET] = "more steps failed than --max-failures allows",
        [HALT_ASKED] = "the run was stopped",
    };
    struct step_agenda *agenda = (struct step_agenda *)base;
    steps_explain_skipped(tally_steps(agenda->setup.tally),
                          reasons[sweeper_halted(agenda->sweeper)]);
    sweeper_free(agenda->sweeper);
    free(agenda->positions);
    free(agenda);
}

struct agenda *agenda_of_steps(struct agenda_setup setup)
{
    static const struct agenda_type type = {next,        admit,           end, halt, wake_time,
                                            is_finished, explain_the_rest};
    const struct sweep *sweep = &setup.job->sweep;
    struct sweeper_plan plan = plan_for(setup.job, setup.slots);
    struct step_agenda *agenda = alloc_zeroed(1, sizeof *agenda);
    *agenda = (struct step_agenda){{&type}, setup, sweeper_new(&plan), NULL};
    free((void *)plan.seats);
    if (sweep->wanted)
        agenda->positions = alloc_zeroed(plan.step_count, sizeof(size_t));
    for (size_t position = 0, step = 0; sweep->wanted && position < sweep->count; position++)
        if (sweep->wanted[position])
            agenda->positions[step++] = position;
    tally_expect_steps(setup.tally, sweep);
    return &agenda->base;
}
