#include "clusrun/sink/progress_line.h"

#include "common/alloc.h"
#include "tests/unit/unit.h"

#include <string.h>

static struct progress_snapshot midway(void)
{
    static const struct running_task tasks[] = {
        {"n2", 1000, false}, {"n17", 63000, false}, {"n9", 14000, true}, {"n5", 2000, false}};
    struct progress_snapshot snapshot = {.elapsed = 70000,
                                         .total = 500,
                                         .done = 250,
                                         .failed = 3,
                                         .timed = 250,
                                         .timed_time = 200000};
    for (size_t i = 0; i < COUNT_OF(tasks); i++)
        snapshot_add_running(&snapshot, tasks[i]);
    return snapshot;
}

static void expect(const struct progress_snapshot *snapshot, size_t width, const char *expected)
{
    struct buffer line = {0};
    progress_line(&line, snapshot, width, false);
    assert_string_equal(buffer_text(&line), expected);
    buffer_free(&line);
}

static void what_matters_least_goes_first(void **state)
{
    (void)state;
    struct progress_snapshot snapshot = midway();
    expect(&snapshot, 140,
           "[##########..........]  250/500 done  4 running  3 failed  1m10s so far  ~50s left  "
           "slowest: n17 1m03s, n9 connecting 14s, n5 2s, n2 1s");
    expect(&snapshot, 77,
           "[####....]  250/500 done  4 running  3 failed  ~50s left  slowest: n17 1m03s");
    expect(&snapshot, 22, "250/500 done  3 failed");
    expect(&snapshot, 0, "");
}

static void a_copy_shows_its_bytes(void **state)
{
    (void)state;
    struct progress_snapshot snapshot = midway();
    snapshot.bytes = (struct meter_reading){1000000000, 4000000000};
    expect(&snapshot, 77, "[##......]  1.0/4.0 GB  250/500 done  4 running  3 failed  ~3m30s left");
    expect(&snapshot, 110,
           "[##......]  1.0/4.0 GB  14.3 MB/s  250/500 done  4 running  3 failed  "
           "~3m30s left  slowest: n17 1m03s");
}

static void the_line_always_fits(void **state)
{
    (void)state;
    uint64_t seed = 1;
    for (size_t width = 0; width < 300; width++) {
        struct progress_snapshot snapshot = midway();
        snapshot.bytes = (struct meter_reading){0, random_below(&seed, 2) << 40};
        for (size_t i = random_below(&seed, 20); i > 0; i--)
            snapshot_add_running(&snapshot,
                                 (struct running_task){"ops@rack17-node044:2201",
                                                       random_below(&seed, 1 << 27), i % 2});
        struct buffer line = {0};
        progress_line(&line, &snapshot, width, false);
        assert_in_range(line.size, 0, width);
        buffer_free(&line);
    }
}

static void time_left_follows_the_pace(void **state)
{
    (void)state;
    static const struct {
        size_t total, done, running;
        uint64_t elapsed, each, age, timeout, left;
    } cases[] = {{10, 0, 10, 5000, 0, 5000, 0, 0},                /* nothing to go by */
                 {100, 20, 10, 25000, 10000, 5000, 0, 75000},     /* ten waves of ten */
                 {10, 2, 0, 40000, 10000, 0, 0, 160000},          /* one by one, with pauses */
                 {256, 1, 255, 60000, 60000, 59000, 0, 1000},     /* one wave, about to end */
                 {100, 90, 10, 90000, 1000, 90000, 0, 10000},     /* stragglers */
                 {100, 90, 10, 90000, 1000, 90000, 92000, 2000}}; /* which the timeout will stop */
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct progress_snapshot snapshot = {.elapsed = cases[i].elapsed,
                                             .timeout = cases[i].timeout,
                                             .total = cases[i].total,
                                             .done = cases[i].done,
                                             .timed = cases[i].done,
                                             .timed_time = cases[i].done * cases[i].each};
        for (size_t task = 0; task < cases[i].running; task++)
            snapshot_add_running(&snapshot, (struct running_task){"n1", cases[i].age, false});
        assert_int_equal(snapshot_time_left(&snapshot), cases[i].left);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_matters_least_goes_first),
        cmocka_unit_test(a_copy_shows_its_bytes),
        cmocka_unit_test(the_line_always_fits),
        cmocka_unit_test(time_left_follows_the_pace),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
