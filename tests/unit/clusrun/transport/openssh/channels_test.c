/* What a real server seldom does: messages that are early, late, refused or wrong. */
#include "clusrun/transport/openssh/channels.h"

#include "common/alloc.h"
#include "tests/unit/clusrun/transport/observer.h"

#include <stdlib.h>

#define WINDOW 32768
#define SAY(fixture, type, body) say(fixture, type, body, sizeof(body) - 1)

/* Their number is 7, their window 4 bytes, and their largest packet 3. */
#define CONFIRM(fixture) assert_true(SAY(fixture, 91, "\0\0\0\7\0\0\0\4\0\0\0\3"))
#define EXIT_3 "\0\0\0\13exit-status\0\0\0\0\3"

struct fixture {
    struct channels *channels;
    struct strlist environment;
    struct buffer sent; /* each message's type, and any data */
    struct observer seen;
};

static void send_message(void *owner, const struct buffer *head, const void *data, size_t size)
{
    struct buffer *sent = &((struct fixture *)owner)->sent;
    buffer_format(sent, "%d", head->data[1]);
    buffer_add(sent, data, size);
    buffer_add_byte(sent, ' ');
}

static bool has_room(void *owner)
{
    return owner != NULL;
}

static void wake(void *owner)
{
    (void)owner;
}

static void expect_sent(struct fixture *fixture, const char *messages)
{
    channels_work(fixture->channels);
    assert_string_equal(buffer_text(&fixture->sent), messages);
    buffer_truncate(&fixture->sent, 0);
}

static void expect_story(struct fixture *fixture, const char *story)
{
    channels_work(fixture->channels);
    assert_string_equal(buffer_text(&fixture->seen.story), story);
}

static bool say(struct fixture *fixture, char type, const char *body, size_t size)
{
    struct buffer message = {0};
    buffer_add(&message, (char[]){0, type, 0, 0, 0, 0}, 6);
    buffer_add(&message, body, size);
    bool ok = channels_receive(fixture->channels, wire_of(message.data, message.size));
    buffer_free(&message);
    return ok;
}

static void open_channel(struct fixture *fixture, const char *command, bool pty)
{
    static const struct link_type type = {
        .write = channels_write, .pause = channels_pause, .close_channel = channels_close};
    struct channel_request request = {.command = command, .pty = pty, .host = "n1", .port = 22};
    fixture->seen.channel =
        channels_open(fixture->channels, &type, &request, &observer_events, &fixture->seen);
}

static void start_command(struct fixture *fixture)
{
    open_channel(fixture, "true", false);
    CONFIRM(fixture);
    assert_true(SAY(fixture, 99, ""));
    expect_sent(fixture, "90 98 ");
}

static int set_up(void **state)
{
    static const struct channels_io io = {send_message, has_room, wake};
    struct fixture *fixture = *state = alloc_zeroed(1, sizeof *fixture);
    fixture->channels = channels_new(&io, fixture, WINDOW, &fixture->environment);
    return 0;
}

static int tear_down(void **state)
{
    struct fixture *fixture = *state;
    observer_free(&fixture->seen);
    channels_free(fixture->channels);
    buffer_free(&fixture->sent);
    free(fixture);
    return 0;
}

static void keeps_input_within_their_limits(void **state)
{
    struct fixture *fixture = *state;
    start_command(fixture);
    observer_write(&fixture->seen, "abcdef", 6);
    channels_end_input(fixture->seen.channel);
    expect_sent(fixture, "94abc 94d ");
    assert_int_equal(fixture->seen.drained, 0);
    assert_true(SAY(fixture, 93, "\xff\xff\xff\xff"));
    expect_sent(fixture, "94ef 96 ");
    assert_int_equal(fixture->seen.drained, 1);
}

static void holds_one_window_while_paused(void **state)
{
    struct fixture *fixture = *state;
    const char full[4 + WINDOW] = "\0\0\x80\0";
    start_command(fixture);
    observer_pause(&fixture->seen, true);
    assert_true(say(fixture, 94, full, sizeof full));
    assert_false(SAY(fixture, 94, "\0\0\0\1x"));
    assert_true(SAY(fixture, 98, "\0\0\0\25keepalive@openssh.com\1"));
    expect_sent(fixture, "100 ");
    observer_pause(&fixture->seen, false);
    expect_sent(fixture, "93 ");
    assert_int_equal(fixture->seen.output[STREAM_OUT].size, WINDOW);
}

static void passes_on_held_data_before_a_break(void **state)
{
    struct fixture *fixture = *state;
    start_command(fixture);
    observer_pause(&fixture->seen, true);
    assert_true(SAY(fixture, 95, "\0\0\0\1\0\0\0\3bye"));
    assert_true(SAY(fixture, 98, EXIT_3));
    channels_break(fixture->channels, "gone");
    expect_story(fixture, "started exit:3 ");
    observer_pause(&fixture->seen, false);
    expect_story(fixture, "started exit:3 ended broken: gone");
    assert_string_equal(buffer_text(&fixture->seen.output[STREAM_ERR]), "bye");
    expect_sent(fixture, "");
}

static void makes_up_no_status(void **state)
{
    start_command(*state);
    assert_false(SAY(*state, 98, "\0\0\0\13exit-status\0\0\0"));
    assert_true(SAY(*state, 96, ""));
    assert_true(SAY(*state, 97, ""));
    expect_story(*state, "started ended");
    expect_sent(*state, "97 ");
}

static void counts_an_unanswered_command_as_sent(void **state)
{
    struct fixture *fixture = *state;
    open_channel(fixture, "true", false);
    CONFIRM(fixture);
    channels_break(fixture->channels, "gone");
    expect_story(fixture, "ended broken: gone");
}

static void ends_a_channel_opened_on_a_broken_link(void **state)
{
    struct fixture *fixture = *state;
    channels_break(fixture->channels, "gone");
    open_channel(fixture, "true", false);
    expect_story(fixture, "unsent broken: gone");
}

static void sends_no_command_without_its_terminal(void **state)
{
    open_channel(*state, "true", true);
    CONFIRM(*state);
    assert_true(SAY(*state, 100, ""));
    expect_story(*state, "unsent: the server refused a terminal");
    expect_sent(*state, "90 98 97 ");
}

static void sends_no_command_once_closed(void **state)
{
    struct fixture *fixture = *state;
    open_channel(fixture, "true", false);
    observer_close(&fixture->seen);
    expect_sent(fixture, "90 ");
    CONFIRM(fixture);
    expect_sent(fixture, "97 ");
    assert_true(SAY(fixture, 97, ""));
    assert_false(SAY(fixture, 97, ""));
}

static void says_why_a_tunnel_was_refused(void **state)
{
    open_channel(*state, NULL, false);
    assert_false(SAY(*state, 94, "\0\0\0\1x"));
    assert_true(SAY(*state, 92, "\0\0\0\2\0\0\0\2no\0\0\0\0"));
    expect_story(*state, "unsent: the server refused a tunnel: no");
    expect_sent(*state, "90 ");
}

static void ends_a_tunnel_at_its_eof(void **state)
{
    open_channel(*state, NULL, false);
    CONFIRM(*state);
    assert_true(SAY(*state, 96, ""));
    expect_story(*state, "started ended");
    expect_sent(*state, "90 97 ");
}

#define WITH_CHANNELS(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_CHANNELS(keeps_input_within_their_limits),
        WITH_CHANNELS(holds_one_window_while_paused),
        WITH_CHANNELS(passes_on_held_data_before_a_break),
        WITH_CHANNELS(makes_up_no_status),
        WITH_CHANNELS(counts_an_unanswered_command_as_sent),
        WITH_CHANNELS(ends_a_channel_opened_on_a_broken_link),
        WITH_CHANNELS(sends_no_command_without_its_terminal),
        WITH_CHANNELS(sends_no_command_once_closed),
        WITH_CHANNELS(says_why_a_tunnel_was_refused),
        WITH_CHANNELS(ends_a_tunnel_at_its_eof),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
