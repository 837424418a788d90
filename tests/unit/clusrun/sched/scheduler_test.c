#include "clusrun/sched/scheduler.h"

#include "tests/unit/unit.h"

#include <string.h>

enum {
    MOST_TASKS = 40
};

/* Runs tasks in rounds, all that may start and then all of them ending: "01 2 " is two rounds. */
static void assert_rounds(struct rollout rollout, const char *outcomes, const char *expected)
{
    struct scheduler *scheduler = scheduler_new(&rollout, strlen(outcomes));
    char rounds[64] = "";
    size_t length = 0;
    size_t started = 0;
    while (!scheduler_is_finished(scheduler)) {
        size_t first = started;
        uint64_t now = scheduler_pause_end(scheduler);
        while (scheduler_start(scheduler, now))
            rounds[length++] = (char)('0' + started++);
        rounds[length++] = ' ';
        for (size_t task = first; task < started; task++)
            scheduler_done(scheduler, outcomes[task] == '.', now);
    }
    assert_string_equal(rounds, expected);
    scheduler_free(scheduler);
}

static void rounds_follow_the_options(void **state)
{
    (void)state;
    const struct amount half = {.given = true, .percent = true, .value = 50};
    const struct amount tiny = {.given = true, .percent = true, .value = 1};
    const struct amount one = {.given = true, .value = 1};
    const struct amount zero = {.given = true};
    assert_rounds((struct rollout){.fanout = 2}, "", "");
    assert_rounds((struct rollout){.fanout = 2}, "xxxxx", "01 23 4 ");
    assert_rounds((struct rollout){.fanout = 9, .canary = 2}, ".....", "01 234 ");
    assert_rounds((struct rollout){.fanout = 9, .canary = 2}, ".x...", "01 ");
    assert_rounds((struct rollout){.fanout = 9, .canary = 7}, "...", "012 ");
    assert_rounds((struct rollout){.fanout = 9, .batch = half}, ".....", "01 23 4 ");
    assert_rounds((struct rollout){.fanout = 9, .batch = tiny}, "...", "0 1 2 ");
    assert_rounds((struct rollout){.fanout = 2, .batch = half}, "......", "01 2 34 5 ");
    assert_rounds((struct rollout){.fanout = 1, .max_failures = zero}, ".x..", "0 1 ");
    assert_rounds((struct rollout){.fanout = 1, .max_failures = one}, "x.x.", "0 1 2 ");
    assert_rounds((struct rollout){.fanout = 1, .max_failures = half}, "xxxx", "0 1 2 ");
    assert_rounds((struct rollout){.fanout = 2, .pause = 5}, "...", "01 2 ");
}

struct model {
    struct rollout rollout;
    size_t count;
    size_t started;
    size_t running[MOST_TASKS];
    size_t running_count;
    size_t failures;
    bool must_halt;
    uint64_t now;
    uint64_t last_end;
};

/* The rules, stated afresh. Pauses are only drawn together with a batch size. */
static bool may_start(const struct model *model)
{
    const struct rollout *rollout = &model->rollout;
    size_t task = model->started;
    if (model->must_halt || task == model->count || model->running_count == rollout->fanout)
        return false;
    bool opens_wave =
        task && task >= rollout->canary &&
        (task == rollout->canary ||
         (rollout->batch.given && (task - rollout->canary) % rollout->batch.value == 0));
    return !opens_wave || (!model->running_count && model->now >= model->last_end + rollout->pause);
}

static void end_one(struct model *model, struct scheduler *scheduler, uint64_t *seed)
{
    size_t at = random_below(seed, model->running_count);
    size_t task = model->running[at];
    bool ok = random_below(seed, 8) != 0;
    model->running[at] = model->running[--model->running_count];
    model->last_end = model->now;
    model->failures += !ok;
    const struct amount *budget = &model->rollout.max_failures;
    model->must_halt |=
        (!ok && task < model->rollout.canary) || (budget->given && model->failures > budget->value);
    scheduler_done(scheduler, ok, model->now);
}

static struct model draw_model(uint64_t *seed)
{
    struct model model = {.now = 1};
    model.count = random_below(seed, MOST_TASKS);
    model.rollout.fanout = 1 + random_below(seed, 8);
    model.rollout.canary = random_below(seed, 4);
    model.rollout.batch.given = random_below(seed, 2);
    model.rollout.batch.value = 1 + random_below(seed, 10);
    model.rollout.pause = model.rollout.batch.given ? random_below(seed, 6) : 0;
    model.rollout.max_failures.given = random_below(seed, 2);
    model.rollout.max_failures.value = random_below(seed, 4);
    return model;
}

/* So never more than the fanout at once, and none after the budget is spent. */
static void a_task_starts_exactly_when_the_rules_allow(void **state)
{
    (void)state;
    uint64_t seed = 1;
    for (int round = 0; round < 5000; round++) {
        struct model model = draw_model(&seed);
        struct scheduler *scheduler = scheduler_new(&model.rollout, model.count);
        while (!scheduler_is_finished(scheduler)) {
            bool starts = scheduler_start(scheduler, model.now);
            assert_int_equal(starts, may_start(&model));
            if (starts)
                model.running[model.running_count++] = model.started++;
            if (model.running_count && random_below(&seed, 3) == 0)
                end_one(&model, scheduler, &seed);
            if (random_below(&seed, 500) == 0) {
                scheduler_halt(scheduler, HALT_ASKED);
                model.must_halt = true;
            }
            model.now += random_below(&seed, 2);
        }
        assert_int_equal(model.running_count, 0);
        assert_true(model.must_halt || model.started == model.count);
        scheduler_free(scheduler);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rounds_follow_the_options),
        cmocka_unit_test(a_task_starts_exactly_when_the_rules_allow),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
