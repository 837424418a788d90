#include "clusrun/action/retry.h"
#include "tests/unit/clusrun/action/trial.h"

#define FAR_AWAY (UINT64_MAX / 2)

static bool accept_yes(void *context, const char *output)
{
    (void)context;
    return strcmp(output, "yes") == 0;
}

static const struct {
    const char *name;
    struct retry retry;
    struct fake_script script;
    const char *outcome, *log, *obstacle;
    bool was_sent, may_be_running;
} samples[] = {
    {"a single try",
     {.deadline = 0},
     {.sessions = {"run|out:one\n|err:two\n|exit:7|close"}},
     "failed",
     "login test go",
     "exit 7: two",
     true,
     false},
    {"a signal",
     {.deadline = 0},
     {.sessions = {"run|signal:SEGV|close"}},
     "failed",
     "login test go",
     "killed by signal SEGV",
     true,
     false},
    {"a dead link",
     {.deadline = 0},
     {.sessions = {"dead"}},
     "failed <link broken>",
     "login test",
     "connection dead",
     false,
     false},
    {"a deadline that has passed",
     {.deadline = 1},
     {.sessions = {PASSES}},
     "failed",
     "login",
     "",
     false,
     false},
    {"again on the same link",
     {.deadline = FAR_AWAY},
     {.sessions = {FAILS, PASSES}},
     "ok",
     "login test go test go",
     "exit 1",
     true,
     false},
    {"again on a new link",
     {.deadline = FAR_AWAY},
     {.sessions = {"run|cut", PASSES}},
     "ok",
     "login test go login test go",
     "connection cut",
     true,
     false},
    {"a login for each try",
     {.deadline = FAR_AWAY, .logs_in_each_time = true},
     {.sessions = {FAILS, PASSES}},
     "ok",
     "login test go login test go",
     "exit 1",
     true,
     false},
    {"a login that fails",
     {.deadline = FAR_AWAY, .must_log_in = true},
     {.sessions = {PASSES}, .logins = "yny"},
     "ok",
     "login login login test go",
     "no route",
     true,
     false},
    {"only stdout is judged",
     {.deadline = FAR_AWAY, .accept = accept_yes},
     {.sessions = {"run|err:yes|exit:0|close", "run|out:yes|err:no|exit:0|close"}},
     "ok",
     "login test go test go",
     "",
     true,
     false},
    {"the right answer with a bad status",
     {.accept = accept_yes},
     {.sessions = {"run|out:yes|exit:1|close"}},
     "failed",
     "login test go",
     "exit 1: yes",
     true,
     false},
    {"a stop in a login",
     {.deadline = FAR_AWAY, .must_log_in = true},
     {.sessions = {PASSES}, .logins = "yh"},
     "failed <link broken>",
     "login login",
     "",
     false,
     false},
    {"a stop in a try",
     {.deadline = FAR_AWAY},
     {.sessions = {RUNS_UNTIL_STOPPED}},
     "failed",
     "login test go guard go",
     "it was still running",
     true,
     false},
    {"an unconfirmed stop",
     {.deadline = FAR_AWAY},
     {.sessions = {"run|hook"}, .guard = GUARD_ANSWERS("1")},
     "failed <link broken>",
     "login test go guard go",
     "it was still running; the stop was not confirmed: some processes could not be stopped",
     true,
     true},
};

static void test_tries(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        struct retry retry = samples[i].retry;
        trial_begin(samples[i].script);
        trial_run(&(struct action){.type = &retry_action,
                                   .plan = &retry,
                                   .command = {.text = "do-test", .ok_codes = {true}}});
        assert_int_equal(trial.output[STREAM_OUT].size + trial.output[STREAM_ERR].size, 0);
        trial_finish(samples[i].name, samples[i].outcome, samples[i].log);
        assert_string_equal(retry.obstacle.text, samples[i].obstacle);
        assert_int_equal(retry.was_sent, samples[i].was_sent);
        assert_int_equal(retry.may_be_running, samples[i].may_be_running);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_tries)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
