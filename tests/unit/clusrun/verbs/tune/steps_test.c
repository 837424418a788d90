/* The steps on a simulated cluster with its own clock, at sizes that no test could run. */
#include "clusrun/verbs/tune/options.h"
#include "clusrun/verbs/tune/steps.h"
#include "common/alloc.h"
#include "tests/unit/unit.h"

#include <math.h>
#include <string.h>

enum {
    NODES = 6,
    HOUR = 3600000
};

struct cluster {
    struct tuning *tuning;
    double speeds[NODES]; /* GFLOPS alone; 0 computes wrongly */
    uint64_t clock;
    bool cannot_launch;
};

static struct hpl_result solve(struct cluster *cluster, struct problem problem, double gflops,
                               uint64_t limit)
{
    double seconds = 2.0 / 3 * pow(problem.size, 3) / 1e9 / gflops;
    uint64_t duration = (uint64_t)(seconds * 1000) + 2000;
    bool is_cut = limit && duration > limit;
    cluster->clock += is_cut ? limit : duration;
    return is_cut ? hpl_failure(VERDICT_STOPPED, "timeout")
                  : (struct hpl_result){
                        .verdict = VERDICT_PASSED, .gflops = gflops, .seconds = seconds};
}

/* It does best with NB=256, four rows, and as large an N as there is. */
static struct hpl_result run_on_all(void *self, struct problem problem, uint64_t limit)
{
    struct cluster *cluster = self;
    assert_int_equal(problem.rows * problem.columns, tuning_active(cluster->tuning).ranks);
    if (cluster->cannot_launch)
        return hpl_failure(VERDICT_ERROR, "no mpirun");
    return solve(cluster, problem,
                 (problem.block == 256 ? 1 : 0.9) * (problem.rows == 4 ? 2000 : 1900) *
                     problem.size / (problem.size + 5000.0),
                 limit);
}

static void run_on_each(void *self, struct problem problem, uint64_t limit,
                        struct hpl_result *results)
{
    struct cluster *cluster = self;
    uint64_t began = cluster->clock;
    for (size_t rank = 0; rank < NODES; rank++) {
        cluster->clock = began;
        results[rank] = cluster->speeds[rank] > 0
                            ? solve(cluster, problem, cluster->speeds[rank], limit)
                            : hpl_failure(VERDICT_WRONG, "residual");
    }
}

static void announce(void *self, const char *text)
{
    (void)self;
    assert_true(*text);
}

static void trial_added(void *self)
{
    assert_true(((struct cluster *)self)->tuning->trial_count);
}

static uint64_t elapsed(void *self)
{
    return ((struct cluster *)self)->clock;
}

/* Each node has 16 cores and 40 GB. */
static struct tuning *tune(struct cluster *cluster, const char *steps, struct tune_options options)
{
    static const struct node nodes[NODES] = {{.name = "n1"}, {.name = "n2"}, {.name = "n3"},
                                             {.name = "n4"}, {.name = "n5"}, {.name = "n6"}};
    struct error err;
    options.machine = (struct machine){
        .memory = 40000000000, .cores = 16, .ranks = 16, .ghz = 2.5, .flops_per_cycle = 16};
    options.tolerance = 10;
    assert_true(tune_options_set(&options, OPTION_STEPS, steps, &err));
    cluster->tuning = tuning_new(&options, nodes, NODES, &err);
    steps_run(cluster->tuning, &(struct trial_runner){run_on_all, run_on_each, announce,
                                                      trial_added, elapsed, cluster});
    cluster->tuning->is_over = true;
    return cluster->tuning;
}

static void test_bad_nodes_leave_and_the_optimum_is_found(void **state)
{
    struct cluster cluster = {.speeds = {0, 500, 449, 451, 510, 500}};
    struct tuning *tuning =
        tune(&cluster, "consistency,block-size,grid,problem-size", (struct tune_options){0});
    const struct trial *best = tuning_best(tuning);
    (void)state;
    assert_string_equal(tuning->nodes[0].left_out, "residual");
    assert_string_equal(tuning->nodes[2].left_out, "slow: 449 GFLOPS, 10% below the median of 500");
    assert_string_equal(best->nodes, "n[2,4-6]");
    /* 80% of 160 GB holds N=126491, of which 494 blocks are whole. */
    assert_memory_equal(&best->problem, (&(struct problem){126464, 256, 4, 16}),
                        sizeof best->problem);
    assert_int_equal((int)best->peak, 2560);
    assert_false(tuning_is_flawless(tuning));
    tuning_free(tuning);
}

static void test_a_late_consistency_step_discounts_earlier_trials(void **state)
{
    struct cluster cluster = {.speeds = {0, 500, 500, 500, 500, 500}};
    struct tuning *tuning =
        tune(&cluster, "block-size,consistency,measure", (struct tune_options){0});
    (void)state;
    assert_string_equal(tuning_best(tuning)->nodes, "n[2-6]");
    assert_int_equal(tuning_best(tuning)->problem.block, 256);
    tuning_free(tuning);
}

static void test_no_budget_is_overrun_and_ample_ones_are_used(void **state)
{
    (void)state;
    for (uint64_t budget = 1000; budget < HOUR; budget += budget / 4) {
        struct cluster cluster = {.speeds = {500, 500, 500, 500, 500, 500}};
        struct tuning *tuning = tune(&cluster, "consistency,block-size,grid,problem-size",
                                     (struct tune_options){.budget = budget});
        assert_true(cluster.clock <= budget);
        assert_int_equal(tuning_active(tuning).count, NODES);
        if (budget < 4000)
            assert_non_null(strstr(tuning->error ? tuning->error : "", "time"));
        if (budget > 60000)
            assert_true(tuning_is_flawless(tuning));
        if (budget > 60000 && budget < HOUR / 3 && !(tuning->skipped && cluster.clock > budget / 2))
            fail_msg("only %.0f of %.0f ms were used", (double)cluster.clock, (double)budget);
        tuning_free(tuning);
    }
}

static void test_a_node_that_hangs_leaves_time_for_the_rest(void **state)
{
    struct cluster cluster = {.speeds = {500, 500, 500, 500, 500, 1e-6}};
    struct tuning *tuning =
        tune(&cluster, "consistency,measure", (struct tune_options){.budget = HOUR});
    (void)state;
    assert_string_equal(tuning->nodes[5].left_out, "timeout");
    assert_string_equal(tuning_best(tuning)->nodes, "n[1-5]");
    tuning_free(tuning);
}

static void test_given_lists_are_the_candidates(void **state)
{
    struct cluster cluster = {0};
    struct tune_options options = {.start = {.sizes = {{1000, 900000}, 2},
                                             .blocks = {{10, 20}, 2},
                                             .rows = {{5, 2, 4}, 3},
                                             .columns = {{5, 48, 24}, 3}}};
    static const struct problem expected[] = {
        {1000, 10, 2, 48}, {1000, 10, 4, 24}, {1000, 20, 4, 24}, {168810, 10, 4, 24}};
    struct tuning *tuning = tune(&cluster, "grid,block-size,problem-size", options);
    (void)state;
    assert_int_equal(tuning->trial_count, COUNT_OF(expected));
    for (size_t i = 0; i < COUNT_OF(expected); i++)
        assert_memory_equal(&tuning->trials[i].problem, &expected[i], sizeof *expected);
    tuning_free(tuning);
}

static void test_a_node_alone_is_no_result_for_the_cluster(void **state)
{
    struct cluster cluster = {.speeds = {500, 500, 500, 500, 500, 500}, .cannot_launch = true};
    struct tuning *tuning = tune(&cluster, "consistency,block-size,grid", (struct tune_options){0});
    (void)state;
    assert_int_equal(tuning->trial_count, 2);
    assert_string_equal(tuning->error, "no mpirun");
    assert_null(tuning_best(tuning));
    tuning_free(tuning);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_bad_nodes_leave_and_the_optimum_is_found),
        cmocka_unit_test(test_a_late_consistency_step_discounts_earlier_trials),
        cmocka_unit_test(test_no_budget_is_overrun_and_ample_ones_are_used),
        cmocka_unit_test(test_a_node_that_hangs_leaves_time_for_the_rest),
        cmocka_unit_test(test_given_lists_are_the_candidates),
        cmocka_unit_test(test_a_node_alone_is_no_result_for_the_cluster),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
