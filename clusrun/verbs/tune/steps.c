#include "clusrun/verbs/tune/steps.h"

#include "common/alloc.h"
#include "common/number.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    USUAL_BLOCK = 192,
    QUICK_SIZE = 5000,      /* N for one rank; R ranks take as long for N times cbrt(R) */
    QUICK_BUDGET = 3600000, /* ms; with a shorter budget, the first trials are smaller */
    MOST_GRIDS = 4
};

struct trial_search {
    struct tuning *tuning;
    const struct trial_runner *runner;
    struct active_nodes active;
    struct problem current; /* what the steps so far have settled on */
    bool has_size;          /* a step has chosen its size */
    enum tuning_step step;
    size_t number; /* of the step, from 1 */
    double due;    /* when the step's share of the budget ends, as now() counts */
    size_t tried;  /* in this step */
    double best;   /* GFLOPS in this step */
};

__attribute__((format(printf, 2, 3))) static void announce(const struct trial_search *search,
                                                           const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = alloc_vformat(format, arguments);
    va_end(arguments);
    search->runner->announce(search->runner->self, text);
    free(text);
}

static double now(const struct trial_search *search)
{
    return (double)search->runner->elapsed(search->runner->self);
}

/* Sets the limit for the next trial. False when the budget is used up, which ends the tuning. */
static bool has_time(const struct trial_search *search, uint64_t *limit)
{
    uint64_t budget = search->tuning->options.budget;
    uint64_t elapsed = search->runner->elapsed(search->runner->self);
    if (budget && elapsed >= budget)
        tuning_give_up(search->tuning, BUDGET_RAN_OUT);
    *limit = budget > elapsed ? budget - elapsed : 0;
    return !search->tuning->error;
}

/* The most nearly square grid with at most `most_rows`; HPL does best with P at or below Q. */
static struct problem with_grid(struct problem problem, uint64_t ranks, unsigned most_rows)
{
    problem.rows = (unsigned)fmin(sqrt((double)ranks), most_rows);
    while (ranks % problem.rows)
        problem.rows--;
    problem.columns = (unsigned)(ranks / problem.rows);
    return problem;
}

static bool fits(const struct start *start, size_t index, uint64_t ranks)
{
    return (uint64_t)start->rows.values[index] * start->columns.values[index] == ranks;
}

static unsigned whole_blocks(double size, unsigned block)
{
    unsigned whole = (unsigned)fmax(size, 1);
    return whole < block ? whole : whole - whole % block;
}

static unsigned quick_size(const struct trial_search *search, uint64_t ranks)
{
    double limit = tuning_size_limit(search->tuning, ranks, false);
    double budget = (double)search->tuning->options.budget;
    double work = (double)ranks * (budget > 0 ? fmin(1, budget / QUICK_BUDGET) : 1);
    return whole_blocks(fmin(limit / 2, QUICK_SIZE * cbrt(work)), search->current.block);
}

static unsigned limited_by_memory(const struct trial_search *search, unsigned size)
{
    bool is_given = search->tuning->options.start.sizes.count > 0;
    unsigned limit = tuning_size_limit(search->tuning, search->active.ranks, is_given);
    if (size <= limit)
        return size;
    limit = whole_blocks(limit, search->current.block);
    announce(search, "N=%u needs more memory than the nodes may use; taking N=%u", size, limit);
    return limit;
}

/* Fits the current problem to the nodes: at the start, and again when some have been left out. */
static void fit_to_nodes(struct trial_search *search)
{
    const struct start *start = &search->tuning->options.start;
    struct problem *current = &search->current;
    search->active = tuning_active(search->tuning);
    uint64_t ranks = search->active.ranks;
    if (!search->active.count)
        tuning_give_up(search->tuning, "no node is left");
    if (ranks > MOST_RANKS)
        tuning_give_up(search->tuning, "the nodes have more than ten million ranks");
    if (search->tuning->error || (uint64_t)current->rows * current->columns == ranks)
        return;
    current->size = start->sizes.count || search->has_size
                        ? limited_by_memory(search, current->size)
                        : quick_size(search, ranks);
    for (size_t i = 0; i < start->rows.count; i++) {
        if (fits(start, i, ranks)) {
            current->rows = start->rows.values[i];
            current->columns = start->columns.values[i];
            return;
        }
    }
    *current = with_grid(*current, ranks, MOST_RANKS);
    if (start->rows.count)
        announce(search, "no given grid has the nodes' %" PRIu64 " ranks; taking %ux%u", ranks,
                 current->rows, current->columns);
}

/* The last trial that passed on the present nodes, for the problem `same` unless that is NULL. */
static const struct trial *last_passed(const struct trial_search *search,
                                       const struct problem *same)
{
    for (size_t i = search->tuning->trial_count; i-- > 0;) {
        const struct trial *trial = &search->tuning->trials[i];
        if (trial->step != STEP_CONSISTENCY && trial->node_count == search->active.count &&
            trial->result.verdict == VERDICT_PASSED &&
            (!same || memcmp(&trial->problem, same, sizeof *same) == 0))
            return trial;
    }
    return NULL;
}

/*
 * How long a trial of that N would take, in milliseconds; 0 if unknown. Solving grows with the cube
 * of N, and making and checking the matrix with the square.
 */
static double estimate(const struct trial_search *search, unsigned size)
{
    const struct trial *last = last_passed(search, NULL);
    if (!last)
        return 0;
    double ratio = (double)size / last->problem.size;
    double solving = fmin(last->result.seconds * 1000, (double)last->duration);
    return (solving * ratio + (double)last->duration - solving) * ratio * ratio;
}

static void announce_trial(const struct trial_search *search, struct problem problem,
                           const char *where)
{
    announce(search, "step %zu of %zu, %s: N=%u NB=%u on %ux%u%s", search->number,
             search->tuning->options.steps.count, step_name(search->step), problem.size,
             problem.block, problem.rows, problem.columns, where);
}

static const struct trial *run_trial(struct trial_search *search, struct problem problem,
                                     uint64_t limit)
{
    struct tuning *tuning = search->tuning;
    const struct trial_runner *runner = search->runner;
    struct trial trial = {.step = search->step,
                          .problem = problem,
                          .nodes = tuning_fold_active(tuning),
                          .node_count = search->active.count,
                          .peak = search->active.peak};
    announce_trial(search, problem, "");
    double began = now(search);
    trial.result = runner->run_on_all(runner->self, problem, limit);
    trial.duration = (uint64_t)(now(search) - began);
    tuning_add_trial(tuning, trial);
    /* If the first trial cannot run, as when mpirun cannot log in, neither can the others. */
    if (trial.result.verdict == VERDICT_ERROR && !last_passed(search, NULL))
        tuning_give_up(tuning, trial.result.cause);
    if (trial.result.verdict == VERDICT_STOPPED)
        (void)has_time(search, &limit);
    runner->trial_added(runner->self);
    return &tuning->trials[tuning->trial_count - 1];
}

/* Returns whether it passed. The step's fastest so far becomes the current problem. */
static bool try_problem(struct trial_search *search, struct problem problem)
{
    const struct trial *trial = search->step == STEP_MEASURE ? NULL : last_passed(search, &problem);
    uint64_t limit = 0;
    if (!trial && !has_time(search, &limit))
        return false;
    if (!trial && search->tried && now(search) + estimate(search, problem.size) > search->due) {
        search->tuning->skipped++;
        return false;
    }
    search->tried++;
    trial = trial ? trial : run_trial(search, problem, limit);
    if (trial->result.verdict != VERDICT_PASSED)
        return false;
    if (trial->result.gflops > search->best) {
        search->best = trial->result.gflops;
        search->current = problem;
    }
    return true;
}

static void measure(struct trial_search *search)
{
    try_problem(search, search->current);
}

static void vary_block(struct trial_search *search)
{
    static const struct choices usual = {{192, 256, 128, 384, 224, 96}, 6};
    const struct choices *given = &search->tuning->options.start.blocks;
    const struct choices *blocks = given->count > 1 ? given : &usual;
    const struct problem first = search->current;
    try_problem(search, first);
    for (size_t i = 0; i < blocks->count; i++) {
        struct problem problem = first;
        problem.block = blocks->values[i];
        if (problem.block != first.block && (blocks == given || problem.block <= problem.size))
            try_problem(search, problem);
    }
}

static void vary_grid(struct trial_search *search)
{
    const struct start *start = &search->tuning->options.start;
    const struct problem first = search->current;
    struct problem problem = first;
    size_t fitting = 0;
    try_problem(search, first);
    for (size_t i = 0; start->rows.count > 1 && i < start->rows.count; i++) {
        if (!fits(start, i, search->active.ranks))
            continue;
        fitting++;
        problem.rows = start->rows.values[i];
        problem.columns = start->columns.values[i];
        if (problem.rows != first.rows)
            try_problem(search, problem);
    }
    if (fitting)
        return;
    problem.rows = MOST_RANKS;
    for (size_t i = 0; i < MOST_GRIDS && problem.rows > 1; i++) {
        problem = with_grid(problem, search->active.ranks, problem.rows - 1);
        if (problem.rows != first.rows)
            try_problem(search, problem);
    }
    problem = with_grid(problem, search->active.ranks, MOST_RANKS);
    struct problem tall = {problem.size, problem.block, problem.columns, problem.rows};
    if (tall.rows != tall.columns && tall.rows != first.rows)
        try_problem(search, tall);
}

/* The largest size up to `size` that the time allows, with a margin; at least `least`. */
static unsigned limited_by_time(const struct trial_search *search, unsigned size, unsigned least)
{
    uint64_t timeout = search->tuning->options.timeout;
    double room = fmin(search->due - now(search), timeout ? (double)timeout : INFINITY) * 0.75;
    while (size > least && estimate(search, size) > room)
        size = whole_blocks(size * 0.97, search->current.block);
    return size > least ? size : least;
}

/* Upwards, so that each trial tells how long the next will take. */
static void grow_size(struct trial_search *search)
{
    static const double shares[] = {0.25, 0.5, 0.75, 1};
    unsigned limit = tuning_size_limit(search->tuning, search->active.ranks, false);
    struct problem problem = search->current;
    bool goes_on = try_problem(search, problem);
    for (size_t i = 0; goes_on && i < COUNT_OF(shares); i++) {
        unsigned wanted = whole_blocks(limit * shares[i], problem.block);
        /* A small trial is mostly launch time, so it overestimates. Estimate again after each. */
        while (goes_on && problem.size < wanted) {
            unsigned size = limited_by_time(search, wanted, problem.size);
            if (size < wanted && size < problem.size * 1.05) {
                announce(search, "there is memory for N=%u, but time only for N=%u",
                         whole_blocks(limit, problem.block), problem.size);
                search->tuning->skipped++;
                return;
            }
            problem.size = size;
            goes_on = try_problem(search, problem);
        }
    }
}

static void vary_size(struct trial_search *search)
{
    const struct choices *given = &search->tuning->options.start.sizes;
    struct problem problem = search->current;
    search->has_size = true;
    if (given->count <= 1)
        grow_size(search);
    for (size_t i = 0; given->count > 1 && i < given->count; i++) {
        problem.size = limited_by_memory(search, given->values[i]);
        try_problem(search, problem);
    }
}

/* The upper median, so that the slower of two nodes is compared with the faster; or 0. */
static double median_rate(const struct hpl_result *results, size_t count)
{
    double *rates = alloc_zeroed(count, sizeof *rates);
    size_t passed = 0;
    for (size_t rank = 0; rank < count; rank++)
        if (results[rank].verdict == VERDICT_PASSED)
            rates[passed++] = results[rank].gflops;
    qsort(rates, passed, sizeof *rates, compare_doubles);
    double median = rates[passed / 2];
    free(rates);
    return median;
}

static void judge_nodes(struct tuning *tuning, const struct hpl_result *results)
{
    double median = median_rate(results, tuning->node_count);
    for (size_t rank = 0; rank < tuning->node_count; rank++) {
        struct hpl_result result = results[rank];
        if (tuning->nodes[rank].left_out)
            continue;
        tuning->nodes[rank].gflops = result.gflops;
        /* A timeout counts against a node only if other nodes finished in time. */
        if (result.verdict == VERDICT_STOPPED && (tuning->error || median <= 0))
            continue;
        if (result.verdict == VERDICT_PASSED &&
            result.gflops * 100 < median * (100 - tuning->options.tolerance))
            result =
                hpl_failure(VERDICT_ERROR, "slow: %.4g GFLOPS, %.0f%% below the median of %.4g",
                            result.gflops, 100 - result.gflops / median * 100, median);
        if (result.verdict != VERDICT_PASSED)
            tuning_leave_out(tuning, rank, result.cause);
    }
}

static size_t fastest_of(const struct tuning *tuning, const struct hpl_result *results)
{
    size_t fastest = 0;
    for (size_t rank = 1; rank < tuning->node_count; rank++)
        if (tuning->nodes[fastest].left_out || results[rank].gflops > results[fastest].gflops)
            fastest = rank;
    return fastest;
}

static void compare_nodes(struct trial_search *search)
{
    struct tuning *tuning = search->tuning;
    unsigned ranks = search->active.fewest_ranks;
    struct trial trial = {.step = STEP_CONSISTENCY,
                          .problem = with_grid(search->current, ranks, MOST_RANKS),
                          .node_count = 1};
    double share = sqrt(ranks / (double)search->active.ranks); /* the same memory for a rank */
    trial.problem.size = tuning->options.start.sizes.count
                             ? (unsigned)fmax(1, search->current.size * share)
                             : quick_size(search, ranks);
    uint64_t limit = 0;
    if (!has_time(search, &limit))
        return;
    /* A node that hangs must leave the later steps some time. */
    if (search->number < tuning->options.steps.count)
        limit -= limit / 2;
    announce_trial(search, trial.problem, ", each node alone");
    struct hpl_result *results = alloc_zeroed(tuning->node_count, sizeof *results);
    double began = now(search);
    search->runner->run_on_each(search->runner->self, trial.problem, limit, results);
    trial.duration = (uint64_t)(now(search) - began);

    size_t fastest = fastest_of(tuning, results);
    trial.result = results[fastest];
    trial.nodes = alloc_text(tuning->nodes[fastest].node->name);
    trial.peak = machine_peak(&tuning->nodes[fastest].machine);
    tuning_add_trial(tuning, trial);
    judge_nodes(tuning, results);
    free(results);
    if (trial.result.verdict == VERDICT_STOPPED && has_time(search, &limit))
        tuning_give_up(tuning, "no node finished in time; give more, or a smaller --problem-size");
    search->runner->trial_added(search->runner->self);
    fit_to_nodes(search);
}

bool steps_check(const struct tuning *tuning, struct error *err)
{
    const struct start *start = &tuning->options.start;
    struct active_nodes active = tuning_active(tuning);
    if (!tuning->options.is_grid_typed || !active.fewest_ranks || active.count < tuning->node_count)
        return true;
    for (size_t i = 0; i < start->rows.count; i++)
        if (!fits(start, i, active.ranks))
            return error_set(
                err, "--grid %ux%u does not fit: P times Q must be the nodes' %" PRIu64 " ranks",
                start->rows.values[i], start->columns.values[i], active.ranks);
    return true;
}

void steps_run(struct tuning *tuning, const struct trial_runner *runner)
{
    static void (*const actions[STEP_COUNT])(struct trial_search *) = {
        [STEP_CONSISTENCY] = compare_nodes, [STEP_BLOCK_SIZE] = vary_block, [STEP_GRID] = vary_grid,
        [STEP_PROBLEM_SIZE] = vary_size,    [STEP_MEASURE] = measure,
    };
    const struct tune_options *options = &tuning->options;
    struct trial_search search = {.tuning = tuning, .runner = runner};
    search.current.size = options->start.sizes.count ? options->start.sizes.values[0] : 0;
    search.current.block =
        options->start.blocks.count ? options->start.blocks.values[0] : USUAL_BLOCK;
    fit_to_nodes(&search);
    for (size_t i = 0; i < options->steps.count && !tuning->error; i++) {
        double left = options->budget ? (double)options->budget - now(&search) : INFINITY;
        search.step = (enum tuning_step)options->steps.values[i];
        search.number = i + 1;
        search.due = now(&search) + left / (double)(options->steps.count - i);
        search.tried = 0;
        search.best = 0;
        actions[search.step](&search);
    }
}
