#include "clusrun/action/execution.h"
#include "clusrun/action/steps.h"
#include "tests/unit/clusrun/action/trial.h"

#define BOTH_SENT "one:cancelled:0 one:lost:0 two:lost:1"

struct sample {
    const char *name;
    struct fake_script script;
    const char *outcome;
    size_t steps_done;
    const char *log;
    const char *records;
    size_t stopping_step;
    size_t unstored_step;
    const struct result *earlier;
};

static void add_step(struct action *action, const char *text, enum when when, uint64_t retry_for)
{
    struct step step = {.name = text + strlen("do-"), .when = when, .retry_for = retry_for};
    step.action.type = &command_action;
    step.action.command.text = text;
    step.action.command.ok_codes[0] = true;
    steps_add(steps_of(action), step);
}

static void check_all(const struct sample *samples, size_t count)
{
    struct action action = steps_new_action((struct command){0});
    add_step(&action, "do-one", WHEN_OK, 0);
    add_step(&action, "do-two", WHEN_OK, 0);
    add_step(&action, "do-mark", WHEN_FAILED, 0);
    for (const struct sample *sample = samples; sample < samples + count; sample++) {
        trial_begin(sample->script);
        trial.place.earlier = sample->earlier;
        trial.stopping_step = sample->stopping_step;
        trial.unstored_step = sample->unstored_step;
        trial_run(&action);
        assert_text(sample->name, &trial.step_records, sample->records);
        assert_int_equal(trial.result.steps_done, sample->steps_done);
        trial_finish(sample->name, sample->outcome, sample->log);
    }
    action_release(&action);
}

static void test_each_step_is_on_record_before_it_is_sent(void **state)
{
    static const struct sample samples[] = {
        {.name = "all pass",
         .script.sessions = {PASSES},
         .outcome = "ok, exit 0",
         .steps_done = 2,
         .log = "record login one go two go",
         .records = BOTH_SENT},
        {.name = "a cut, and a new login for what follows",
         .script.sessions = {PASSES, "run|cut", PASSES},
         .outcome = "lost: connection cut",
         .steps_done = 1,
         .log = "record login one go two go login mark go",
         .records = BOTH_SENT " mark:lost:1 mark:lost:1"},
        {.name = "a link that died between two steps",
         .script.sessions = {PASSES, "dead", PASSES},
         .outcome = "ok, exit 0",
         .steps_done = 2,
         .log = "record login one go two login two go",
         .records = BOTH_SENT " two:lost:1"},
        {.name = "the record cannot be stored",
         .script.sessions = {PASSES},
         .unstored_step = 2,
         .outcome = "cancelled: the step was not sent, as the run's record or output could not be "
                    "stored",
         .steps_done = 1,
         .log = "record login one go mark go",
         .records = BOTH_SENT " mark:cancelled:1"},
    };
    (void)state;
    check_all(samples, COUNT_OF(samples));
}

static void test_a_stop_never_ends_as_ok(void **state)
{
    static const struct sample samples[] = {
        {.name = "while a step is recorded",
         .script.sessions = {PASSES},
         .stopping_step = 2,
         .outcome = "cancelled: interrupted before the step was sent",
         .steps_done = 1,
         .log = "record login one go mark go",
         .records = BOTH_SENT " mark:cancelled:1"},
        {.name = "just as a step has exited",
         .script.sessions = {"run|exit:0|hook|close", PASSES},
         .outcome = "cancelled: interrupted before the step was sent",
         .steps_done = 1,
         .log = "record login one go mark go",
         .records = "one:cancelled:0 one:lost:0 mark:cancelled:1"},
        {.name = "during the login",
         .script = {.sessions = {PASSES}, .logins = "hy"},
         .outcome = "cancelled: interrupted before the step was sent",
         .log = "record login login mark go",
         .records = "one:cancelled:0 mark:cancelled:0 mark:cancelled:0"},
    };
    (void)state;
    check_all(samples, COUNT_OF(samples));
}

static void test_a_stop_as_a_try_fails_cancels_a_step_that_would_be_retried(void **state)
{
    (void)state;
    struct action action = steps_new_action((struct command){0});
    add_step(&action, "do-one", WHEN_OK, 60000);
    trial_begin((struct fake_script){.sessions = {"run|exit:1|hook|close"}});
    trial_run(&action);
    trial_finish("stop", "cancelled: interrupted while the step was being retried",
                 "record login one go");
    action_release(&action);
}

static void test_a_lost_step_stays_lost_until_it_has_run_again(void **state)
{
    static const struct result lost = {
        .state = STATE_LOST, .error = "cut", .step = "two", .steps_done = 1};
    static const struct sample samples[] = {
        {.name = "it runs",
         .script.sessions = {PASSES},
         .earlier = &lost,
         .outcome = "ok, exit 0",
         .steps_done = 2,
         .log = "record login two go",
         .records = "two:lost:1 two:lost:1"},
        {.name = "a stop comes first",
         .script.sessions = {PASSES},
         .earlier = &lost,
         .stopping_step = 1,
         .outcome = "lost: cut (two: this try sent nothing: interrupted before the step was sent)",
         .steps_done = 1,
         .log = "record login mark go",
         .records = "two:lost:1 two:lost:1 mark:lost:1"},
    };
    (void)state;
    check_all(samples, COUNT_OF(samples));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_each_step_is_on_record_before_it_is_sent),
        cmocka_unit_test(test_a_stop_never_ends_as_ok),
        cmocka_unit_test(test_a_stop_as_a_try_fails_cancels_a_step_that_would_be_retried),
        cmocka_unit_test(test_a_lost_step_stays_lost_until_it_has_run_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
