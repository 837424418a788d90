#include "clusrun/action/execution.h"
#include "clusrun/action/sequence.h"
#include "tests/unit/clusrun/action/trial.h"

/* The plan of a sequence of two commands, "first" and "second". */
struct pair {
    struct sequence_rule first;
    struct sequence_rule second;
};

static void *start_pair(const struct action *action, const struct place *place,
                        const struct action_events *events, void *owner)
{
    static const struct action first = {.type = &command_action,
                                        .command = {.text = "do-first", .ok_codes = {true}}};
    static const struct action second = {.type = &command_action,
                                         .command = {.text = "do-second", .ok_codes = {true}}};
    const struct pair *pair = action->plan;
    struct sequence *sequence = sequence_new(place, events, owner, alloc_zeroed(1, 1), free);
    sequence_add(sequence, &pair->first, &first);
    sequence_add(sequence, &pair->second, &second);
    return sequence_start(sequence);
}

static void run_pair(struct pair pair, struct fake_script script)
{
    static const struct action_type type = {.start = start_pair,
                                            .nudge = sequence_nudge,
                                            .stop = sequence_stop,
                                            .close = sequence_close};
    trial_begin(script);
    trial_run(&(struct action){.type = &type, .plan = &pair});
}

static void test_which_actions_are_due(void **state)
{
    /* How the first command ends. */
    static const struct fake_script scripts[] = {
        {.sessions = {PASSES}},
        {.sessions = {FAILS, PASSES}},
        {.sessions = {RUNS_UNTIL_STOPPED, PASSES}},
        {.sessions = {"run|exit:0|hook|close", PASSES}},
        {.sessions = {"run|cut"}},
        {.sessions = {"run|close", PASSES}},
        {.sessions = {"run|hook", PASSES}, .guard = GUARD_ANSWERS("1")},
    };
    /* Whether the second is started after: ok, failed, stopped, ok despite a stop, a broken link,
     * no exit status, an unconfirmed stop. */
    static const struct {
        struct sequence_rule rule;
        const char *starts;
    } samples[] = {
        {{.when = WHEN_OK}, "y------"},
        {{.when = WHEN_FAILED}, "-y-----"},
        {{.when = WHEN_ALWAYS}, "yy-----"},
        {{.when = WHEN_OK, .despite_stop = true}, "y--y---"},
        {{.when = WHEN_FAILED, .despite_stop = true}, "-yy----"},
        {{.when = WHEN_ALWAYS, .despite_stop = true}, "yyyy---"},
        {{.when = WHEN_OK, .despite_lost_link = true}, "y------"},
        {{.when = WHEN_FAILED, .despite_lost_link = true}, "-y--yy-"},
        {{.when = WHEN_ALWAYS, .despite_lost_link = true}, "yy--yy-"},
        {{.when = WHEN_ALWAYS, .despite_stop = true, .despite_lost_link = true}, "yyyyyyy"},
    };
    (void)state;
    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        char starts[COUNT_OF(scripts) + 1] = "";
        for (size_t end = 0; end < COUNT_OF(scripts); end++) {
            run_pair((struct pair){.second = samples[i].rule}, scripts[end]);
            starts[end] = strstr(buffer_text(&fake.nodes[0].log), "second") ? 'y' : '-';
            trial_finish(samples[i].starts, "?*", "login first go*");
        }
        assert_string_equal(starts, samples[i].starts);
    }
}

static bool keep_result(void *context, const struct result *result)
{
    (void)context;
    return result->state == STATE_OK;
}

static bool tolerate(void *context, const struct result *result)
{
    (void)context, (void)result;
    return true;
}

static bool invert(void *context, bool is_due)
{
    (void)context;
    return !is_due;
}

/* The first command has been closed, and its strings freed, by the time that they are read. */
static void test_the_result(void **state)
{
    static const struct {
        const char *name;
        struct pair pair;
        struct fake_script script;
        const char *outcome, *log;
    } samples[] = {
        {"is the last action's",
         {.second.when = WHEN_OK},
         {.sessions = {PASSES, FAILS}},
         "failed, exit 1",
         "login first go second go"},
        {"outlives the action",
         {.second.when = WHEN_OK},
         {.sessions = {"run|signal:USR1|cut"}},
         "lost, signal USR1: connection cut <link broken>",
         "login first go"},
        {"is kept over a clean-up",
         {.second = {.when = WHEN_ALWAYS, .after = keep_result}},
         {.sessions = {"run|signal:SEGV|close", PASSES}},
         "signaled, signal SEGV",
         "login first go second go"},
        {"tells of a link that broke in a clean-up",
         {.second.after = keep_result},
         {.sessions = {PASSES, "run|cut"}},
         "ok, exit 0 <link broken>",
         "login first go second go"},
        {"leaves out a tolerated failure",
         {.first.after = tolerate},
         {.sessions = {FAILS, PASSES}},
         "ok, exit 0",
         "login first go second go"},
        {"leaves out an action that `before` declines",
         {.second.before = invert},
         {.sessions = {PASSES, FAILS}},
         "ok, exit 0",
         "login first go"},
        {"is that of a stopped second action",
         {.second.when = WHEN_OK},
         {.sessions = {PASSES, RUNS_UNTIL_STOPPED}},
         "cancelled: interrupted",
         "login first go second go guard go"},
    };
    (void)state;
    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        run_pair(samples[i].pair, samples[i].script);
        trial_finish(samples[i].name, samples[i].outcome, samples[i].log);
    }
}

static bool divert(void *context, enum stream stream, const char *data, size_t size)
{
    (void)context, (void)stream;
    buffer_add(&trial.output[STREAM_ERR], data, size);
    return true;
}

static void test_a_rule_takes_only_its_own_output(void **state)
{
    (void)state;
    run_pair(
        (struct pair){.first.output = divert},
        (struct fake_script){.sessions = {"run|out:one|exit:0|close", "run|out:two|exit:0|close"}});
    assert_text("diverted", &trial.output[STREAM_ERR], "one");
    assert_text("passed on", &trial.output[STREAM_OUT], "two");
    trial_finish("output", "ok, exit 0", "login first go second go");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_which_actions_are_due),
        cmocka_unit_test(test_the_result),
        cmocka_unit_test(test_a_rule_takes_only_its_own_output),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
