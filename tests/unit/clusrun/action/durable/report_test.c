#include "clusrun/action/durable/report.h"

#include "common/alloc.h"
#include "common/number.h"
#include "tests/unit/unit.h"

#include <stdio.h>
#include <string.h>

#define MARK "0123456789abcdef"
#define SAY "\001" MARK " "

static void on_output(void *owner, enum stream stream, const char *data, size_t size)
{
    struct buffer *streams = owner;
    buffer_add(&streams[stream], data, size);
}

static void on_login_text(void *owner, const char *data, size_t size)
{
    on_output(owner, STREAM_COUNT, data, size);
}

static const struct report_events events = {on_output, on_login_text};

static void say(struct report *report, const char *words, uint64_t now)
{
    char line[100];
    int size = snprintf(line, sizeof line, SAY "%s\n", words);
    report_add(report, STREAM_OUT, line, (size_t)size, now);
}

/* The output is full of beginnings of the mark, and sessions are split and cut at any byte. */
static void output_is_exact_over_any_sessions(void **state)
{
    (void)state;
    uint64_t seed = 1;
    for (int round = 0; round < 500; round++) {
        struct buffer data = {0};
        struct buffer got[STREAM_COUNT + 1] = {{0}};
        for (size_t pieces = random_below(&seed, 12); pieces; pieces--)
            buffer_add(&data, SAY, 1 + random_below(&seed, strlen(SAY) - 1));
        struct report *report = report_new(false, &events, got);
        const struct report_progress *progress = report_progress(report);
        while (!progress->is_complete) {
            struct buffer wire = {0};
            size_t from = progress->received[STREAM_OUT];
            size_t middle = from + random_below(&seed, data.size - from + 1);
            buffer_add(&wire, buffer_text(&data) + from, middle - from);
            buffer_add_text(&wire, SAY "begun\n" SAY "exit 0\n" SAY "kept out\n" SAY "kept err\n");
            buffer_format(&wire, SAY "sum out %zu\n" SAY "sum err 0\n", data.size);
            buffer_format(&wire, SAY "closed %zu 0\n", data.size);
            buffer_add(&wire, buffer_text(&data) + middle, data.size - middle);
            buffer_format(&wire, SAY "vanished %zu 0\n", data.size);
            buffer_truncate(&wire, least(wire.size, random_below(&seed, 2 * wire.size)));
            report_begin_session(report, MARK);
            report_follow(report);
            while (wire.size) {
                size_t size = least(wire.size, 1 + random_below(&seed, 30));
                report_add(report, STREAM_OUT, wire.data, size, 1);
                buffer_consume(&wire, size);
            }
            buffer_free(&wire);
        }
        assert_string_equal(buffer_text(&got[STREAM_OUT]), buffer_text(&data));
        struct result result = report_result(report, &(struct command){.ok_codes = {true}}, NULL);
        assert_int_equal(result.state, STATE_OK);
        assert_null(result.output_error);
        report_free(report);
        buffer_free(&got[STREAM_OUT]);
        buffer_free(&data);
    }
}

/* Each message comes three seconds after the one before, and the last completes the report. */
static void messages_come_to_a_result(void **state)
{
    (void)state;
#define WHOLE "kept out,kept err,sum out 0,sum err 0,"
    static const struct {
        const char *messages;
        enum state state;
        const char *flags; /* leaves; output open; still running; output error */
    } cases[] = {
        {WHOLE "begun,exit 3,closed 0 0", STATE_FAILED, ""},
        {WHOLE "exit 0,closed 0 0", STATE_FAILED, ""},
        {WHOLE "begun,signal KILL,closed 0 0", STATE_SIGNALED, ""},
        {WHOLE "begun,closed 0 0", STATE_LOST, ""},
        {"begun,alive 0 0,rebooted 0 0", STATE_LOST, ""},
        {"begun,exit 0,missing 0 0", STATE_LOST, "o"},
        {WHOLE "begun,exit 0,closed 9 0,rebooted 0 0", STATE_OK, "e"},
        {WHOLE "begun,cut,exit 0,closed 0 0", STATE_OK, "e"},
        {"begun,exit 0,alive 0 0,alive 0 0,alive 0 0", STATE_OK, "o"},
        {WHOLE "begun,exit 0,stopping timeout,closed 0 0", STATE_OK, ""},
        {WHOLE "begun,stopping timeout,exit 0,closed 0 0,stopped 0", STATE_TIMEOUT, ""},
        {"begun,stopping cancelled,alive 0 0,stopped 1,alive 0 0", STATE_CANCELLED, "s"},
        {"begun,exit 0,kept err,sum out 0,sum err 0,closed 0 0", STATE_OK, "e"},
        {"begun,exit 0,kept out,kept err,sum err 0,closed 0 0", STATE_OK, "e"},
        {"begun,alive 0 0", STATE_RUNNING, "l"},
        {WHOLE "begun,exit 0,alive 0 0,closed 0 0", STATE_OK, "l"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *flags = cases[i].flags;
        struct report *report = report_new(strchr(flags, 'l') != NULL, &events, NULL);
        struct strlist messages = {0};
        strlist_split(&messages, cases[i].messages, ",");
        report_begin_session(report, MARK);
        for (size_t k = 0; k < messages.count; k++) {
            assert_false(report_progress(report)->is_complete);
            say(report, messages.items[k], 1 + 3000 * k);
        }
        assert_true(report_progress(report)->is_complete);
        struct result result = report_result(report, &(struct command){.ok_codes = {true}}, NULL);
        assert_int_equal(result.state, cases[i].state);
        assert_int_equal(result.output_open, strchr(flags, 'o') != NULL);
        assert_int_equal(result.still_running, strchr(flags, 's') != NULL);
        assert_int_equal(result.output_error != NULL, strchr(flags, 'e') != NULL);
        strlist_free(&messages);
        report_free(report);
    }
}

static void a_launch_is_ready_only_once_the_login_has_ended_on_stderr(void **state)
{
    (void)state;
    static const char text[] = "motd\n" SAY "stderr\n" SAY "own\n";
    struct buffer got[STREAM_COUNT + 1] = {{0}};
    struct report *report = report_new(false, &events, got);
    report_begin_session(report, MARK);
    say(report, "ready", 1);
    assert_false(report_progress(report)->is_ready);
    report_follow(report);
    report_add(report, STREAM_ERR, text, strlen(text), 1);
    assert_true(report_progress(report)->is_ready);
    assert_string_equal(got[STREAM_COUNT].data, "motd\n");
    assert_string_equal(got[STREAM_ERR].data, SAY "own\n");
    report_free(report);
    buffer_free(&got[STREAM_COUNT]);
    buffer_free(&got[STREAM_ERR]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(output_is_exact_over_any_sessions),
        cmocka_unit_test(messages_come_to_a_result),
        cmocka_unit_test(a_launch_is_ready_only_once_the_login_has_ended_on_stderr),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
