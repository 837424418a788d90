#include "clusrun/sched/lineup.h"

#include "clusrun/sched/picker.h"
#include "common/alloc.h"

#include <stdlib.h>

struct lineup {
    const struct targets *targets;
    const struct round *round;
    struct scheduler *scheduler;
    struct picker *picker;
    size_t slots;
    bool batches_have_size;

    bool *has_started; /* by rank */
    size_t started;
    size_t running;
    bool is_exhausted; /* none runs, and the limits allow no other */

    /* The batch under way. */
    bool is_open;
    struct batch batch;
    struct node_group names;
    size_t stage;
    size_t *chosen; /* its ranks, if they were chosen together */
    size_t chosen_count;
    size_t chosen_capacity;
    size_t next_chosen;
};

struct lineup *lineup_new(const struct targets *targets, const struct round *round, size_t slots,
                          struct scheduler *scheduler)
{
    struct lineup *lineup = alloc_zeroed(1, sizeof *lineup);
    *lineup = (struct lineup){
        .targets = targets,
        .round = round,
        .scheduler = scheduler,
        .picker = picker_new(targets, round),
        .slots = slots,
        .batches_have_size = rollout_batch_size(&round->rollout, targets->count) > 0,
        .has_started = alloc_zeroed(targets->count, sizeof(bool)),
    };
    lineup->is_exhausted = !picker_peek(lineup->picker, &(size_t){0});
    return lineup;
}

void lineup_free(struct lineup *lineup)
{
    picker_free(lineup->picker);
    free((void *)lineup->names.names);
    free(lineup->chosen);
    free(lineup->has_started);
    free(lineup);
}

static void choose_together(struct lineup *lineup, size_t most)
{
    size_t rank = 0;
    while (lineup->chosen_count < most && picker_take(lineup->picker, &rank)) {
        APPEND(lineup->chosen, lineup->chosen_count, lineup->chosen_capacity, rank);
        node_group_add(&lineup->names, lineup->targets->nodes[rank].name);
    }
}

static void begin_batch(struct lineup *lineup, size_t most)
{
    const struct rollout *rollout = &lineup->round->rollout;
    bool is_canary = lineup->started < rollout->canary;
    size_t first = 0;
    MUST(!picker_peek(lineup->picker, &first));
    lineup->is_open = true;
    lineup->stage = picker_stage(lineup->picker, first);
    lineup->names.count = lineup->chosen_count = lineup->next_chosen = 0;
    if (is_canary || lineup->batches_have_size)
        choose_together(lineup, most);
    else
        picker_list_stage(lineup->picker, lineup->stage, &lineup->names);
    lineup->batch = (struct batch){.number = is_canary ? 0 : lineup->batch.number + 1,
                                   .nodes = &lineup->names,
                                   .attribute = rollout->batch_by};
    if (rollout->batch_by)
        lineup->batch.value = node_attribute(&lineup->targets->nodes[first], rollout->batch_by);
}

static bool next_of_batch(struct lineup *lineup, size_t *rank)
{
    if (!lineup->chosen_count)
        return picker_take(lineup->picker, rank);
    if (lineup->next_chosen == lineup->chosen_count)
        return false;
    *rank = lineup->chosen[lineup->next_chosen++];
    return true;
}

bool lineup_next(struct lineup *lineup, uint64_t now, size_t *rank, const struct batch **begun)
{
    size_t due = scheduler_due(lineup->scheduler, now);
    if (!due || lineup->is_exhausted || lineup->running == lineup->slots)
        return false;
    *begun = lineup->is_open ? NULL : &lineup->batch;
    if (!lineup->is_open)
        begin_batch(lineup, due);
    if (!next_of_batch(lineup, rank))
        return false;
    MUST(!scheduler_start(lineup->scheduler, now));
    lineup->has_started[*rank] = true;
    lineup->started++;
    lineup->running++;
    return true;
}

void lineup_end(struct lineup *lineup, uint64_t now, size_t rank, bool ok)
{
    picker_end(lineup->picker, rank, ok);
    scheduler_done(lineup->scheduler, ok, now);
    if (--lineup->running || lineup->next_chosen < lineup->chosen_count)
        return;
    size_t next = 0;
    lineup->is_exhausted = !picker_peek(lineup->picker, &next);
    if (lineup->is_exhausted || lineup->chosen_count ||
        picker_stage(lineup->picker, next) != lineup->stage) {
        lineup->is_open = false;
        scheduler_end_batch(lineup->scheduler, now);
    }
}

bool lineup_is_finished(const struct lineup *lineup)
{
    return lineup->is_exhausted || scheduler_is_finished(lineup->scheduler);
}

bool lineup_left_out(const struct lineup *lineup, size_t rank)
{
    return lineup->round->wanted[rank] && !lineup->has_started[rank];
}

const char *lineup_why_not(struct lineup *lineup, size_t rank)
{
    return picker_why_not(lineup->picker, rank);
}
