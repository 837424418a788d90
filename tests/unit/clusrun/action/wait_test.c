#include "clusrun/action/execution.h"
#include "clusrun/action/wait.h"
#include "tests/unit/clusrun/action/trial.h"

#define CUT_OFF "(the command was cut off before it gave an exit status)"
#define RESUMED "(only the wait went on: the command had run in an earlier try)"

struct sample {
    const char *name;
    struct fake_script script;
    const char *outcome; /* without whether the link broke, which no owner of a wait needs */
    const char *log;
    const char *recorded; /* before the wait */
};

static void check_all(const struct sample *samples, size_t count, struct wait_options options,
                      const struct result *earlier)
{
    struct action action =
        wait_around((struct action){.type = &command_action,
                                    .command = {.text = "do-work", .ok_codes = {true}}},
                    options);
    for (const struct sample *sample = samples; sample < samples + count; sample++) {
        trial_begin(sample->script);
        trial.place.earlier = earlier;
        trial_run(&action);
        if (trial.link_broken)
            buffer_truncate(&trial.outcome, trial.outcome.size - strlen(" <link broken>"));
        assert_text(sample->name, &trial.wait_record, sample->recorded);
        assert_text(sample->name, &trial.output[STREAM_OUT], "");
        trial_finish(sample->name, sample->outcome, sample->log);
    }
    action_release(&action);
}

static void test_verify(void **state)
{
    static const struct sample samples[] = {
        {"passes late",
         {.sessions = {PASSES, "run|out:not yet|exit:1|close", PASSES}},
         "ok, exit 0",
         "login record work go verify go verify go",
         "ok, exit 0 <waiting>"},
        {"passes on a new link",
         {.sessions = {PASSES, "dead", PASSES}},
         "ok, exit 0",
         "login record work go verify login verify go",
         "ok, exit 0 <waiting>"},
        {"not after a failure",
         {.sessions = {FAILS, PASSES}},
         "failed, exit 1",
         "login record work go",
         ""},
        {"not after a cut",
         {.sessions = {"run|cut", PASSES}},
         "lost: connection cut",
         "login record work go",
         ""},
        {"a stop in the command",
         {.sessions = {RUNS_UNTIL_STOPPED, PASSES}},
         "cancelled: interrupted",
         "login record work go guard go",
         ""},
        {"a stop between the two",
         {.sessions = {"run|exit:0|hook|close", PASSES}},
         "cancelled, exit 0: interrupted while waiting for --verify to pass <waiting>",
         "login record work go",
         "ok, exit 0 <waiting>"},
        {"a stop in the wait",
         {.sessions = {PASSES, RUNS_UNTIL_STOPPED}},
         "cancelled, exit 0: interrupted while waiting for --verify to pass <waiting>",
         "login record work go verify go guard go",
         "ok, exit 0 <waiting>"},
    };
    (void)state;
    check_all(samples, COUNT_OF(samples), (struct wait_options){.verify = "do-verify"}, NULL);
}

static void test_reboot(void **state)
{
    static const struct sample samples[] = {
        {"a new boot id",
         {.sessions = {BOOT_ID("aa"), PASSES, BOOT_ID("aa"), BOOT_ID("bb")}},
         "ok, exit 0",
         "login boot-id go record work go login boot-id go login boot-id go",
         "ok, exit 0 <waiting since aa/1>"},
        {"cuts the command off",
         {.sessions = {BOOT_ID("aa"), "run|cut", BOOT_ID("bb")}},
         "ok " CUT_OFF,
         "login boot-id go record work go login boot-id go",
         "lost " CUT_OFF " <waiting since aa/1>"},
        {"not after a crash",
         {.sessions = {BOOT_ID("aa"), "run|signal:SEGV|close"}},
         "signaled, signal SEGV",
         "login boot-id go record work go",
         ""},
        {"no boot id",
         {.sessions = {PASSES}},
         "failed: the command was not sent, as the boot id could not be read: the node's answer "
         "has no boot id",
         "login boot-id go",
         ""},
        {"a stop in the wait",
         {.sessions = {BOOT_ID("aa"), PASSES}, .logins = "yh"},
         "cancelled, exit 0: interrupted while waiting for the reboot <waiting since aa/1>",
         "login boot-id go record work go login",
         "ok, exit 0 <waiting since aa/1>"},
    };
    (void)state;
    check_all(samples, COUNT_OF(samples), (struct wait_options){.reboot = true}, NULL);
}

static void test_verify_follows_the_reboot(void **state)
{
    static const struct sample sample = {
        "both",
        {.sessions = {BOOT_ID("aa"), PASSES, BOOT_ID("bb"), PASSES}},
        "ok, exit 0",
        "login boot-id go record work go login boot-id go verify go",
        "ok, exit 0 <waiting since aa/1>"};
    (void)state;
    check_all(&sample, 1, (struct wait_options){.reboot = true, .verify = "do-verify"}, NULL);
}

/* How many tries fit before the deadline depends on the machine, hence the stars. */
static void test_a_wait_that_runs_out_is_no_success(void **state)
{
    static const struct sample verify = {"verify",
                                         {.sessions = {PASSES, FAILS}},
                                         "failed, exit 0: --verify did not pass within 0.05s: *",
                                         "login record work go*",
                                         "ok, exit 0 <waiting>"};
    static const struct sample reboots[] = {
        {"no reboot",
         {.sessions = {BOOT_ID("aa"), PASSES, BOOT_ID("aa")}},
         "failed, exit 0: not back with a new boot id within 0.05s: *",
         "login boot-id go record work go*",
         "ok, exit 0 <waiting since aa/1>"},
        {"cut off, and no reboot",
         {.sessions = {BOOT_ID("aa"), "run|cut", BOOT_ID("aa")}},
         "lost: not back with a new boot id within 0.05s: * " CUT_OFF,
         "login boot-id go record work go*",
         "lost " CUT_OFF " <waiting since aa/1>"},
    };
    (void)state;
    check_all(&verify, 1, (struct wait_options){.verify = "do-verify", .timeout = 50}, NULL);
    check_all(reboots, COUNT_OF(reboots), (struct wait_options){.reboot = true, .timeout = 50},
              NULL);
}

static void test_a_resumed_wait_never_sends_the_command(void **state)
{
    static const struct sample samples[] = {
        {"passes",
         {.sessions = {PASSES}, .logins = "ny"},
         "ok, exit 0 " RESUMED,
         "record login login verify go",
         ""},
        {"is stopped again",
         {.logins = "h"},
         "cancelled, exit 0: interrupted while waiting for --verify to pass " RESUMED " <waiting>",
         "record login",
         ""},
    };
    static const struct sample unreachable = {
        "still waits if the node was never reached",
        {.logins = "n"},
        "failed, exit 0: --verify did not pass within 0.05s: no * " RESUMED " <waiting>",
        "record*",
        ""};
    static const struct sample reboot = {"has rebooted",
                                         {.sessions = {BOOT_ID("bb")}},
                                         "ok, exit 0 " RESUMED,
                                         "record login boot-id go",
                                         ""};
    struct result earlier = {.state = STATE_CANCELLED, .has_exit = true, .is_waiting = true};
    (void)state;
    check_all(samples, COUNT_OF(samples), (struct wait_options){.verify = "do-verify"}, &earlier);
    check_all(&unreachable, 1, (struct wait_options){.verify = "do-verify", .timeout = 50},
              &earlier);
    earlier.boot_id = "aa/1";
    check_all(&reboot, 1, (struct wait_options){.reboot = true}, &earlier);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_verify),
        cmocka_unit_test(test_reboot),
        cmocka_unit_test(test_verify_follows_the_reboot),
        cmocka_unit_test(test_a_wait_that_runs_out_is_no_success),
        cmocka_unit_test(test_a_resumed_wait_never_sends_the_command),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
