#include "clusrun/verbs/tune/tuning.h"

#include "clusrun/model/grouping.h"
#include "common/alloc.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>

enum {
    USUAL_MEMORY_PERCENT = 80,
    MOST_MEMORY_PERCENT = 95 /* HPL and MPI need room beside the matrix */
};

const char *step_name(enum tuning_step step)
{
    static const char *const names[STEP_COUNT] = {"consistency", "block-size", "grid",
                                                  "problem-size", "measure"};
    return names[step];
}

struct tuning *tuning_new(const struct tune_options *options, const struct node *nodes,
                          size_t count, struct error *err)
{
    struct tuning *tuning = alloc_zeroed(1, sizeof *tuning);
    tuning->options = *options;
    tuning->nodes = alloc_zeroed(count, sizeof *tuning->nodes);
    tuning->node_count = count;
    for (size_t rank = 0; rank < count; rank++) {
        tuning->nodes[rank] =
            (struct tuned_node){.node = &nodes[rank], .machine = options->machine};
        if (!machine_describe(&tuning->nodes[rank].machine, &nodes[rank], err)) {
            tuning_free(tuning);
            return NULL;
        }
        /* A typed grid is checked against the inventory's ranks, so the survey must keep those. */
        tuning->nodes[rank].machine.ranks_follow_cores &= !options->is_grid_typed;
    }
    return tuning;
}

void tuning_free(struct tuning *tuning)
{
    if (!tuning)
        return;
    for (size_t rank = 0; rank < tuning->node_count; rank++)
        free(tuning->nodes[rank].left_out);
    for (size_t i = 0; i < tuning->trial_count; i++)
        free(tuning->trials[i].nodes);
    free(tuning->nodes);
    free(tuning->trials);
    free(tuning->error);
    free(tuning);
}

void tuning_add_trial(struct tuning *tuning, struct trial trial)
{
    tuning->trials = alloc_resize(tuning->trials, tuning->trial_count + 1, sizeof trial);
    tuning->trials[tuning->trial_count++] = trial;
}

void tuning_leave_out(struct tuning *tuning, size_t rank, const char *cause)
{
    if (!tuning->nodes[rank].left_out)
        tuning->nodes[rank].left_out = alloc_text(cause);
}

void tuning_give_up(struct tuning *tuning, const char *cause)
{
    if (!tuning->error)
        tuning->error = alloc_text(cause);
}

struct active_nodes tuning_active(const struct tuning *tuning)
{
    struct active_nodes active = {.fewest_ranks = UINT_MAX, .threads = UINT_MAX};
    bool has_peak = true;
    for (size_t rank = 0; rank < tuning->node_count; rank++) {
        const struct machine *machine = &tuning->nodes[rank].machine;
        if (tuning->nodes[rank].left_out)
            continue;
        unsigned threads =
            machine->ranks && machine->cores > machine->ranks ? machine->cores / machine->ranks : 1;
        active.count++;
        active.ranks += machine->ranks;
        active.fewest_ranks =
            machine->ranks < active.fewest_ranks ? machine->ranks : active.fewest_ranks;
        active.threads = threads < active.threads ? threads : active.threads;
        active.peak += machine_peak(machine);
        has_peak = has_peak && machine_peak(machine) > 0;
    }
    active.peak = has_peak ? active.peak : 0;
    return active;
}

char *tuning_fold_active(const struct tuning *tuning)
{
    struct node_group active = {0};
    for (size_t rank = 0; rank < tuning->node_count; rank++)
        if (!tuning->nodes[rank].left_out)
            node_group_add(&active, tuning->nodes[rank].node->name);
    return node_group_take(&active);
}

/* HPL gives every rank an equal share, so the rank with the least memory sets the size. */
unsigned tuning_size_limit(const struct tuning *tuning, uint64_t ranks, bool is_given)
{
    const struct tune_options *options = &tuning->options;
    unsigned percent = is_given || options->memory ? MOST_MEMORY_PERCENT : USUAL_MEMORY_PERCENT;
    percent = options->memory_percent ? options->memory_percent : percent;
    double least = INFINITY;
    for (size_t rank = 0; rank < tuning->node_count; rank++) {
        const struct machine *machine = &tuning->nodes[rank].machine;
        double bytes = (double)machine->memory * percent / 100;
        if (options->memory)
            bytes = fmin(bytes, (double)options->memory);
        if (!tuning->nodes[rank].left_out)
            least = fmin(least, bytes / machine->ranks);
    }
    return (unsigned)fmax(1, fmin(sqrt(least * (double)ranks / sizeof(double)), MOST_SIZE));
}

static bool only_compares_nodes(const struct choices *steps)
{
    for (size_t i = 0; i < steps->count; i++)
        if (steps->values[i] != STEP_CONSISTENCY)
            return false;
    return true;
}

const struct trial *tuning_best(const struct tuning *tuning)
{
    const struct trial *best = NULL;
    for (size_t i = 0; i < tuning->trial_count; i++) {
        const struct trial *trial = &tuning->trials[i];
        if (trial->result.verdict != VERDICT_PASSED ||
            (trial->step == STEP_CONSISTENCY && !only_compares_nodes(&tuning->options.steps)))
            continue;
        /* Nodes are only ever left out, so a trial with fewer of them is a later one. */
        if (!best || trial->node_count < best->node_count ||
            trial->result.gflops > best->result.gflops)
            best = trial;
    }
    return best;
}

bool tuning_is_flawless(const struct tuning *tuning)
{
    for (size_t i = 0; i < tuning->trial_count; i++)
        if (tuning->trials[i].result.verdict != VERDICT_PASSED)
            return false;
    return tuning->is_over && !tuning->error && tuning_best(tuning) &&
           tuning_active(tuning).count == tuning->node_count;
}
