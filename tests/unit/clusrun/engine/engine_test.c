#include "clusrun/action/execution.h"
#include "clusrun/action/wait.h"
#include "clusrun/engine/engine.h"
#include "common/clock.h"
#include "tests/unit/clusrun/fake_link.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>

enum {
    FLOOD_BYTES = 12000000 /* three times what the mailbox holds */
};

/* What the sink has had of one node. */
struct seen {
    struct buffer events; /* a word for each, and one for all output in a row */
    struct buffer outcome;
    size_t output_size;
    bool output_differs; /* from a flood */
    bool has_started;
    atomic_bool start_is_flushed;
};

/* A test changes the first part between `begin` and its first round. */
static struct {
    struct action action;
    struct round round;
    bool wanted[FAKE_NODES];
    unsigned threads;
    bool keeps;
    struct engine_manner manner;
    size_t failing_start; /* the sink fails at this start, counted from 1; or 0 */
    bool flush_fails;     /* once there has been a start */
    bool waits_for_pause; /* before it takes any output */

    struct targets targets;
    struct vault *vault;
    struct engine *engine;
    struct seen seen[FAKE_NODES];
    size_t start_count;
    atomic_bool flood_is_over;
} test;

static struct seen *note(const struct task *task, const char *event)
{
    struct seen *seen = &test.seen[task->rank];
    buffer_format(&seen->events, "%s%s", seen->events.size ? " " : "", event);
    return seen;
}

static bool on_start(void *self, const struct task *task, const char *transport, struct error *err)
{
    (void)self, (void)transport;
    note(task, "start")->has_started = true;
    return ++test.start_count != test.failing_start || error_set(err, "the disk is full");
}

static bool on_output(void *self, const struct task *task, enum stream stream, const char *data,
                      size_t size, struct error *err)
{
    struct seen *seen = &test.seen[task->rank];
    (void)self, (void)stream, (void)err;
    while (test.waits_for_pause && !fake.nodes[task->rank].pause_count && !test.flood_is_over)
        (void)poll(NULL, 0, 1);
    if (!seen->output_size)
        note(task, "output");
    for (size_t i = 0; i < size; i++)
        seen->output_differs |= data[i] != fake_byte(seen->output_size++);
    return true;
}

static bool on_wait(void *self, const struct task *task, const struct result *command,
                    struct error *err)
{
    (void)self, (void)err;
    note(task, command->is_waiting && command->started ? "wait" : "incomplete-wait");
    return true;
}

static bool on_end(void *self, const struct task *task, const struct result *result,
                   struct error *err)
{
    struct seen *seen = note(task, "end");
    (void)self, (void)err;
    buffer_add_text(&seen->outcome, seen->outcome.size ? " / " : "");
    describe_result(&seen->outcome, result);
    return true;
}

static bool on_flush(void *self, struct error *err)
{
    (void)self;
    if (test.flush_fails && test.start_count)
        return error_set(err, "the disk is full");
    for (size_t rank = 0; rank < test.targets.count; rank++)
        test.seen[rank].start_is_flushed = test.seen[rank].has_started;
    return true;
}

static void require_flushed_start(size_t rank)
{
    FAKE_REQUIRE(test.seen[rank].start_is_flushed);
}

static void interrupt(void)
{
    FAKE_REQUIRE(kill(getpid(), SIGINT) == 0);
}

/* Unless a test says otherwise, no session may open before its task's start is flushed. */
static void begin(size_t count, size_t fanout, struct fake_script script)
{
    memset(&test, 0, sizeof test);
    test.targets = fake_begin(count, script);
    fake.on_session = require_flushed_start;
    fake.hook = interrupt;
    memset(test.wanted, true, sizeof test.wanted);
    test.action = (struct action){.type = &command_action,
                                  .command = {.text = "do-work", .ok_codes = {true}}};
    test.round = (struct round){
        .run_id = "run1", .action = &test.action, .wanted = test.wanted, .rollout.fanout = fanout};
    test.threads = 1;
    test.vault = vault_new();
}

static struct round_end run_round(void)
{
    static const struct sink_type type = {
        .start = on_start, .output = on_output, .wait = on_wait, .end = on_end, .flush = on_flush};
    struct error err;
    if (!test.engine) {
        test.engine = engine_new((struct engine_setup){.targets = &test.targets,
                                                       .round = &test.round,
                                                       .vault = test.vault,
                                                       .threads = test.threads},
                                 &err);
        assert_non_null(test.engine);
        engine_set_manner(test.engine, test.manner);
        if (test.keeps)
            engine_keep(test.engine);
    }
    struct tally *tally = tally_new(test.targets.nodes, test.targets.count);
    struct round_end end = engine_run(test.engine, &(struct sink){.type = &type}, 1, tally);
    tally_free(tally);
    return end;
}

/* The sink's events, the outcomes that came with them, and what the node saw. */
static void check_node(size_t rank, const char *events, const char *outcome, const char *log)
{
    assert_text(fake.names[rank], &test.seen[rank].outcome, outcome);
    assert_text(fake.names[rank], &test.seen[rank].events, events);
    assert_text(fake.names[rank], &fake.nodes[rank].log, log);
}

static void finish(void)
{
    engine_free(test.engine);
    vault_free(test.vault);
    action_release(&test.action);
    fake_finish();
    for (size_t rank = 0; rank < FAKE_NODES; rank++) {
        buffer_free(&test.seen[rank].events);
        buffer_free(&test.seen[rank].outcome);
    }
}

static void test_every_task_ends_once_whatever_befalls_it(void **state)
{
    static const struct {
        struct fake_script script;
        const char *events, *outcome, *log;
    } kinds[] = {
        {{.sessions = {"run|out:one|exit:0|close"}},
         "start output end",
         "ok, exit 0",
         "login work go"},
        {{.sessions = {"run|signal:SEGV|close"}},
         "start end",
         "signaled, signal SEGV",
         "login work go"},
        {{.logins = "n"}, "end", "unreachable: no route <never sent>", "login"},
        {{.sessions = {"dead", PASSES}},
         "start end",
         "unreachable: connection dead <never sent>",
         "login work"},
        {{.sessions = {"run|cut", PASSES}}, "start end", "lost: connection cut", "login work go"},
        {{.sessions = {"refuse"}},
         "start end",
         "denied: session refused <never sent>",
         "login work login work"},
    };
    (void)state;
    for (unsigned threads = 1; threads <= 4; threads++) {
        begin(FAKE_NODES, 7, (struct fake_script){0});
        test.threads = threads;
        for (size_t rank = 0; rank < FAKE_NODES; rank++)
            fake.nodes[rank].script = kinds[rank % COUNT_OF(kinds)].script;
        struct round_end end = run_round();
        assert_int_equal(end.signal, 0);
        assert_false(end.store_failed);
        for (size_t rank = 0, kind = 0; rank < FAKE_NODES; kind = ++rank % COUNT_OF(kinds))
            check_node(rank, kinds[kind].events, kinds[kind].outcome, kinds[kind].log);
        finish();
    }
}

static void test_the_fanout_is_used_and_never_exceeded(void **state)
{
    /* With several threads, a task may be over before the last of the first ones has begun. */
    static const struct {
        unsigned threads;
        size_t fanout, least, most;
    } samples[] = {{1, 1, 1, 1}, {1, 5, 5, 5}, {1, 1000, 40, 40}, {4, 5, 2, 5}};
    (void)state;
    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        begin(FAKE_NODES, samples[i].fanout, (struct fake_script){.sessions = {PASSES}});
        test.threads = samples[i].threads;
        run_round();
        assert_in_range(fake.most_connections, samples[i].least, samples[i].most);
        assert_int_equal(test.start_count, 40);
        finish();
    }
}

static void test_only_wanted_nodes_are_contacted_each_under_its_name(void **state)
{
    (void)state;
    begin(4, 2, (struct fake_script){.sessions = {PASSES}});
    test.threads = 2;
    test.wanted[0] = test.wanted[2] = false;
    run_round();
    check_node(0, "", "", "");
    check_node(1, "start end", "ok, exit 0", "login work go");
    check_node(2, "", "", "");
    check_node(3, "start end", "ok, exit 0", "login work go");
    assert_non_null(strstr(fake.nodes[1].latest->command, "CLUSRUN_NODE=n1 "));
    assert_non_null(strstr(fake.nodes[3].latest->command, "CLUSRUN_NODE=n3 "));
    finish();
}

#define SKIPPED "skipped: the run was stopped <never sent>"

static void test_nothing_is_sent_unless_its_start_is_flushed(void **state)
{
    (void)state;
    begin(2, 1, (struct fake_script){.sessions = {PASSES}});
    test.flush_fails = true;
    assert_true(run_round().store_failed);
    check_node(0, "start end", SKIPPED, "login");
    check_node(1, "end", SKIPPED, "");
    finish();
}

static void test_a_failing_record_starts_no_more_nodes(void **state)
{
    (void)state;
    begin(3, 1, (struct fake_script){.sessions = {PASSES}});
    test.failing_start = 2;
    assert_true(run_round().store_failed);
    check_node(0, "start end", "ok, exit 0", "login work go");
    check_node(1, "start end", SKIPPED, "login");
    check_node(2, "end", SKIPPED, "");
    finish();
}

#define DEAD "unreachable: connection dead <never sent>"

static void test_a_kept_connection_is_replaced_only_if_nothing_was_sent(void **state)
{
    static const struct {
        struct fake_script script;
        const char *outcomes, *log;
    } samples[] = {
        {{.sessions = {PASSES, FAILS, PASSES}},
         "ok, exit 0 / failed, exit 1 / ok, exit 0",
         "login work go work go work go"},
        {{.sessions = {PASSES, "dead", PASSES}},
         "ok, exit 0 / ok, exit 0 / ok, exit 0",
         "login work go work login work go work go"},
        {{.sessions = {PASSES, "run|cut", PASSES}},
         "ok, exit 0 / lost: connection cut / ok, exit 0",
         "login work go work go login work go"},
        {{.sessions = {PASSES, "cut", PASSES}},
         "ok, exit 0 / lost: connection cut / ok, exit 0",
         "login work go work login work go"},
        {{.sessions = {PASSES, "dead", "dead", PASSES}},
         "ok, exit 0 / " DEAD " / ok, exit 0",
         "login work go work login work login work go"},
        {{.sessions = {PASSES, "dead", PASSES}, .logins = "yny"},
         "ok, exit 0 / unreachable: no route <never sent> / ok, exit 0",
         "login work go work login login work go"},
    };
    (void)state;
    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        begin(1, 1, samples[i].script);
        test.keeps = true;
        for (int round = 0; round < 3; round++)
            run_round();
        check_node(0, "start end start end start end", samples[i].outcomes, samples[i].log);
        finish();
    }
}

static void end_flood(void)
{
    test.flood_is_over = true;
}

static void test_a_full_mailbox_pauses_the_node_and_loses_nothing(void **state)
{
    (void)state;
    begin(1, 1, (struct fake_script){.sessions = {"run|flood:12000000|hook|exit:0|close"}});
    fake.hook = end_flood;
    test.waits_for_pause = true;
    run_round();
    check_node(0, "start output end", "ok, exit 0", "login work go");
    assert_true(fake.nodes[0].pause_count > 0);
    assert_int_equal(test.seen[0].output_size, FLOOD_BYTES);
    assert_false(test.seen[0].output_differs);
    finish();
}

static void test_a_signal_cancels_one_round(void **state)
{
    static const struct {
        struct fake_script script;
        const char *events, *outcomes, *log;
    } samples[] = {
        {{.sessions = {RUNS_UNTIL_STOPPED, PASSES}},
         "start end start end",
         "cancelled: interrupted / ok, exit 0",
         "login work go guard go work go"},
        {{.sessions = {PASSES}, .logins = "hy"},
         "end start end",
         "cancelled: interrupted before the command was sent <never sent> / ok, exit 0",
         "login login work go"},
    };
    (void)state;
    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        begin(2, 1, (struct fake_script){.sessions = {PASSES}});
        fake.nodes[0].script = samples[i].script;
        test.keeps = true;
        assert_int_equal(run_round().signal, SIGINT);
        assert_int_equal(engine_idle(test.engine, -1, 0), SIGINT);
        assert_int_equal(run_round().signal, 0);
        check_node(0, samples[i].events, samples[i].outcomes, samples[i].log);
        check_node(1, "end start end", SKIPPED " / ok, exit 0", "login work go");
        finish();
    }
}

static void hang_up(void)
{
    FAKE_REQUIRE(kill(getpid(), SIGHUP) == 0);
}

static void test_a_task_outlives_the_terminal_only_until_the_limit(void **state)
{
    (void)state;
    begin(2, 1, (struct fake_script){.sessions = {RUNS_UNTIL_STOPPED}});
    fake.hook = hang_up;
    test.manner.hangup_limit = 100;
    int window = posix_openpt(O_RDWR | O_NOCTTY);
    assert_true(window >= 0 && unlockpt(window) == 0);
    int terminal = open(ptsname(window), O_RDWR | O_NOCTTY);
    int out = dup(STDOUT_FILENO);
    close(window);

    (void)signal(SIGHUP, SIG_DFL);
    assert_int_equal(dup2(terminal, STDOUT_FILENO), STDOUT_FILENO);
    uint64_t began = clock_steady_ms();
    struct round_end end = run_round();
    assert_int_equal(dup2(out, STDOUT_FILENO), STDOUT_FILENO);
    close(out);
    close(terminal);

    assert_int_equal(end.signal, SIGHUP);
    assert_true(clock_steady_ms() - began >= test.manner.hangup_limit);
    check_node(0, "start end", "cancelled: out of time since the terminal went away",
               "login work go guard go");
    check_node(1, "end", SKIPPED, "");
    finish();
}

static void test_a_wait_is_recorded_and_logs_in_through_the_engine(void **state)
{
    static const struct result earlier[] = {
        {.state = STATE_FAILED},
        {.state = STATE_CANCELLED, .has_exit = true, .is_waiting = true, .boot_id = "aa/1"}};
    (void)state;
    begin(2, 2, (struct fake_script){.sessions = {BOOT_ID("aa"), PASSES, BOOT_ID("bb")}});
    fake.nodes[1].script = (struct fake_script){.sessions = {BOOT_ID("bb")}, .logins = "ny"};
    fake.on_session = NULL; /* the old boot id is read before the start */
    test.action = wait_around(test.action, (struct wait_options){.reboot = true});
    test.round.earlier = earlier;
    run_round();
    check_node(0, "start wait end", "ok, exit 0", "login boot-id go work go login boot-id go");
    check_node(1, "start end", "ok, exit 0 (only the wait went on: *)", "login login boot-id go");
    finish();
}

static void test_a_task_keeps_its_index_on_a_new_connection(void **state)
{
    (void)state;
    begin(1, 1, (struct fake_script){.sessions = {PASSES, "dead", PASSES}});
    test.action.command.text = "do-index*";
    test.round.sweep = (struct sweep){.start = 5, .stride = 2, .count = 3};
    run_round();
    check_node(0, "start end start end start end", "ok, exit 0 / ok, exit 0 / ok, exit 0",
               "login index5 go index7 login index7 go index9 go");
    finish();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_every_task_ends_once_whatever_befalls_it),
        cmocka_unit_test(test_the_fanout_is_used_and_never_exceeded),
        cmocka_unit_test(test_only_wanted_nodes_are_contacted_each_under_its_name),
        cmocka_unit_test(test_nothing_is_sent_unless_its_start_is_flushed),
        cmocka_unit_test(test_a_failing_record_starts_no_more_nodes),
        cmocka_unit_test(test_a_kept_connection_is_replaced_only_if_nothing_was_sent),
        cmocka_unit_test(test_a_full_mailbox_pauses_the_node_and_loses_nothing),
        cmocka_unit_test(test_a_signal_cancels_one_round),
        cmocka_unit_test(test_a_task_outlives_the_terminal_only_until_the_limit),
        cmocka_unit_test(test_a_wait_is_recorded_and_logs_in_through_the_engine),
        cmocka_unit_test(test_a_task_keeps_its_index_on_a_new_connection),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
