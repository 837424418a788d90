#include "clusrun/transport/type.h"

#include "common/alloc.h"
#include "tests/unit/clusrun/transport/observer.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define RUN_UNTIL(fixture, condition)                                                              \
    while (!(condition))                                                                           \
    assert_true(uv_run(&(fixture)->loop, UV_RUN_ONCE) || (condition))

struct fixture {
    uv_loop_t loop;
    struct connection *connection;
    struct link *link;
    bool opened;
    struct observer seen;
};

static void on_opened(void *owner)
{
    ((struct fixture *)owner)->opened = true;
}

static int set_up(void **state)
{
    static const struct link_events events = {.opened = on_opened};
    struct fixture *fixture = *state = alloc_zeroed(1, sizeof *fixture);
    MUST(setenv("SHELL", "/bin/sh", 1));
    MUST(setenv("HOME", "/usr", 1));
    MUST(uv_loop_init(&fixture->loop));
    fixture->connection =
        local_transport.open(&(struct dialer){.loop = &fixture->loop}, NULL, &events, fixture);
    fixture->link = connection_link(fixture->connection);
    assert_false(fixture->opened);
    RUN_UNTIL(fixture, fixture->opened);
    return 0;
}

static int tear_down(void **state)
{
    struct fixture *fixture = *state;
    observer_free(&fixture->seen);
    connection_close(fixture->connection);
    assert_int_equal(uv_run(&fixture->loop, UV_RUN_DEFAULT), 0);
    assert_int_equal(uv_loop_close(&fixture->loop), 0);
    free(fixture);
    return 0;
}

static struct observer *start(struct fixture *fixture, const char *command, bool pty)
{
    struct observer *seen = &fixture->seen;
    struct channel_request request = {.command = command, .pty = pty};
    observer_free(seen);
    *seen = (struct observer){0};
    seen->channel =
        fixture->link->type->open_channel(fixture->link, &request, &observer_events, seen);
    assert_int_equal(seen->story.size, 0);
    return seen;
}

static void expect_end(struct fixture *fixture, const char *story, const char *out, const char *err)
{
    RUN_UNTIL(fixture, fixture->seen.ended);
    assert_string_equal(buffer_text(&fixture->seen.story), story);
    assert_string_equal(buffer_text(&fixture->seen.output[STREAM_OUT]), out);
    assert_string_equal(buffer_text(&fixture->seen.output[STREAM_ERR]), err);
}

static void reports_output_and_how_it_ended(void **state)
{
    static const char *const cases[][4] = {
        {"printf a; printf b >&2", "started exit:0 ended", "a", "b"},
        {"exit 255", "started exit:255 ended", "", ""},
        {"kill -9 $$", "started signal:KILL ended", "", ""},
        {"pwd", "started exit:0 ended", "/usr\n", ""},
        {"set -- $(cat /proc/$$/stat); test $6 = $$", "started exit:0 ended", "", ""},
        {"exec >&- 2>&-; exit 4", "started exit:4 ended", "", ""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        start(*state, cases[i][0], false);
        expect_end(*state, cases[i][1], cases[i][2], cases[i][3]);
    }
}

static void reports_the_exit_while_output_is_still_open(void **state)
{
    struct fixture *fixture = *state;
    struct observer *seen = start(fixture, "exec 3<&0; cat <&3 & exit 3", false);
    RUN_UNTIL(fixture, strstr(buffer_text(&seen->story), "exit:3"));
    observer_write(seen, "late", 4);
    seen->channel->type->end_input(seen->channel);
    expect_end(fixture, "started exit:3 ended", "late", "");
}

static void carries_much_input_in_both_directions(void **state)
{
    struct fixture *fixture = *state;
    struct buffer sent = {0};
    for (int i = 0; i < 100000; i++)
        buffer_format(&sent, "%d\n", i);
    struct observer *seen = start(fixture, "cat", false);
    observer_write(seen, sent.data, sent.size - 1);
    RUN_UNTIL(fixture, seen->drained == 1);
    observer_write(seen, "\n", 1);
    seen->channel->type->end_input(seen->channel);
    expect_end(fixture, "started exit:0 ended", sent.data, "");
    buffer_free(&sent);
}

static void bears_a_command_that_reads_no_input(void **state)
{
    char *input = alloc_zeroed(1, 1 << 20);
    observer_write(start(*state, "exec <&-; echo done", false), input, 1 << 20);
    expect_end(*state, "started exit:0 ended", "done\n", "");
    free(input);
}

static void holds_output_and_the_end_while_paused(void **state)
{
    struct fixture *fixture = *state;
    struct observer *seen = start(fixture, "echo held", false);
    observer_pause(seen, true);
    (void)uv_run(&fixture->loop, UV_RUN_DEFAULT);
    assert_string_equal(buffer_text(&seen->story), "started exit:0 ");
    observer_pause(seen, false);
    expect_end(fixture, "started exit:0 ended", "held\n", "");
}

static void gives_a_terminal_without_echo_or_carriage_returns(void **state)
{
    observer_write(start(*state, "read -r a </dev/tty; test -t 1 && echo $a >&2", true), "hi\n", 3);
    expect_end(*state, "started exit:0 ended", "hi\n", "");
}

static void may_be_closed_inside_any_event(void **state)
{
    static const char *const events[] = {"started", "drained", "data", "exited", "ended"};
    struct fixture *fixture = *state;
    for (size_t i = 0; i < COUNT_OF(events); i++) {
        struct observer *seen = start(fixture, "read -r a; echo $a; echo $a >&2", false);
        seen->close_at = events[i];
        observer_write(seen, "a\n", 2);
        assert_int_equal(uv_run(&fixture->loop, UV_RUN_DEFAULT), 0);
        assert_null(seen->channel);
    }
}

static void leaves_the_command_running_when_closed(void **state)
{
    struct fixture *fixture = *state;
    struct observer *seen = start(fixture, "echo $$; exec sleep 60", false);
    seen->close_at = "data";
    assert_int_equal(uv_run(&fixture->loop, UV_RUN_DEFAULT), 0);
    pid_t pid = (pid_t)strtol(buffer_text(&seen->output[STREAM_OUT]), NULL, 10);
    assert_true(pid > 1);
    assert_int_equal(waitpid(pid, NULL, WNOHANG), 0);
    assert_int_equal(kill(pid, SIGKILL), 0);
    assert_int_equal(waitpid(pid, NULL, 0), pid);
}

static void says_why_nothing_could_start(void **state)
{
    start(*state, NULL, false);
    expect_end(*state, "unsent: the local transport has no tunnels", "", "");
    MUST(setenv("SHELL", "/nonexistent", 1));
    start(*state, "true", false);
    expect_end(*state, "unsent: cannot run /nonexistent: No such file or directory", "", "");
}

#define WITH_LINK(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    (void)signal(SIGPIPE, SIG_IGN);
    const struct CMUnitTest tests[] = {
        WITH_LINK(reports_output_and_how_it_ended),
        WITH_LINK(reports_the_exit_while_output_is_still_open),
        WITH_LINK(carries_much_input_in_both_directions),
        WITH_LINK(bears_a_command_that_reads_no_input),
        WITH_LINK(holds_output_and_the_end_while_paused),
        WITH_LINK(gives_a_terminal_without_echo_or_carriage_returns),
        WITH_LINK(may_be_closed_inside_any_event),
        WITH_LINK(leaves_the_command_running_when_closed),
        WITH_LINK(says_why_nothing_could_start),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
