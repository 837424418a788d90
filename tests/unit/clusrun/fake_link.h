/*
 * Scripted nodes behind link.h, on a real loop, with no process and no network. It defines the
 * functions of transport.h, so the linker leaves the real ones out. A caller that breaks a rule of
 * link.h aborts the test.
 *
 * Each session follows a script, whose parts are separated by `|`. In a text, @ is the token.
 *   refuse, dead       the request is not sent: the node refuses it, or the link turns out broken
 *   out:TEXT, err:TEXT output in one piece
 *   drip:TEXT          stdout, a byte at a time
 *   flood:N            N bytes of stdout, which are fake_byte(0), fake_byte(1) and so on
 *   go                 waits for the go-ahead
 *   run                prints the start mark, and waits for the go-ahead
 *   eof                waits for the end of stdin
 *   kill               waits for the order to stop the node's latest command, as the guard does
 *   killed             waits until a `kill` has had that order
 *   exit:N, signal:S   the exit status
 *   close, cut         the channel ends: in good order, or because the link breaks
 *   hook               calls fake.hook
 * After the last part the session stays open and silent.
 */
#ifndef TESTS_FAKE_LINK_H
#define TESTS_FAKE_LINK_H

#include "clusrun/transport/local.h"
#include "clusrun/transport/transport.h"
#include "common/alloc.h"
#include "common/buffer.h"
#include "common/timer.h"
#include "tests/unit/unit.h"

#include <fnmatch.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PASSES "run|exit:0|close"
#define FAILS "run|exit:1|close"
#define RUNS_UNTIL_STOPPED "run|hook|killed|signal:TERM|close"
#define BOOT_ID(id) "run|out:clusrun-boot-id " id "/1 end\n|exit:0|close"
#define GUARD_ANSWERS(digit) "run|kill|out:clusrun-guard-verdict:" digit "\n|exit:0|close"

/* cmocka's own assertions work only on the main thread. */
#define FAKE_REQUIRE(condition) ((condition) ? (void)0 : fake_abort(__func__, #condition))

enum {
    FAKE_NODES = 40,
    FAKE_SESSIONS = 6,
    FAKE_PACKET = 32768,
    FAKE_TOKEN_LENGTH = 16,
    FAKE_HANG_SECONDS = 60
};

struct fake_script {
    const char *sessions[FAKE_SESSIONS]; /* in turn, and the last one again and again */
    const char *logins; /* likewise, a letter each: y passes, n fails, h calls the hook and hangs */
    const char *guard;  /* for the guard's sessions; NULL for one that stops the command */
};

/* Only the thread of its loop changes it. */
struct fake_node {
    struct fake_script script;
    /* "login"; a session's name: NAME if its command has do-NAME, boot-id or guard; and "go". */
    struct buffer log;
    size_t login_count;
    size_t session_count;
    atomic_size_t pause_count;
    bool was_killed;
    struct fake_channel *latest; /* not counting the guard's */
    struct fake_channel *channels;
    struct connection *connections;
};

/* Closed channels and connections are freed only by fake_finish, so that a later use is noticed. */
struct fake_channel {
    struct channel base;
    struct fake_channel *next;
    struct connection *connection;
    struct timer *timer;
    const struct channel_events *events;
    void *owner;
    const char *script; /* what is left of it */
    size_t progress;    /* within its first part */
    char *command;
    char token[FAKE_TOKEN_LENGTH + 1];
    struct buffer input;
    bool has_started, owes_drained, input_ended, is_paused, has_ended, is_closed;
};

struct connection {
    struct link link;
    struct connection *next;
    struct fake_node *node;
    struct dialer *dialer;
    pthread_t thread;
    struct timer *timer;
    const struct link_events *events;
    void *owner;
    size_t channel_count;
    bool is_open, is_broken, is_closed;
};

struct dialer {
    uv_loop_t *loop;
    size_t connection_count;
};

static struct {
    struct node targets[FAKE_NODES];
    char names[FAKE_NODES][8];
    struct fake_node nodes[FAKE_NODES];
    void (*hook)(void);
    void (*on_session)(size_t rank); /* or NULL */
    atomic_size_t open_connections;
    atomic_size_t most_connections;
} fake;

__attribute__((noreturn)) static inline void fake_abort(const char *function, const char *rule)
{
    fprintf(stderr, "the fake link's %s requires: %s\n", function, rule);
    abort();
}

static inline char fake_byte(size_t offset)
{
    return (char)(offset % 251);
}

static inline void fake_log(struct fake_node *node, const char *word, size_t length)
{
    buffer_format(&node->log, "%s%.*s", node->log.size ? " " : "", (int)length, word);
}

static inline void fake_check_connection(const struct connection *connection)
{
    FAKE_REQUIRE(!connection->is_closed);
    FAKE_REQUIRE(pthread_equal(connection->thread, pthread_self()));
}

static inline void fake_play(void *self);

/* Lets each of the node's sessions look again at what it waits for. */
static inline void fake_wake(const struct fake_node *node)
{
    for (struct fake_channel *channel = node->channels; channel; channel = channel->next)
        if (!channel->is_closed && !channel->has_ended)
            timer_set(channel->timer, 0, fake_play);
}

static inline void fake_end(struct fake_channel *channel, bool sent, bool breaks, const char *cause)
{
    channel->has_ended = true;
    channel->connection->is_broken |= breaks;
    char *text = alloc_text(cause); /* it lasts only for the event */
    channel->events->ended(channel->owner, &(struct channel_end){sent, breaks, text});
    free(text);
}

/* Sends the next piece of an out, err, drip or flood. Returns whether that was the last. */
static inline bool fake_print(struct fake_channel *channel, const char *verb, const char *argument)
{
    struct buffer text = {0};
    size_t first = 0;
    size_t total = 0;
    if (strcmp(verb, "flood") == 0) {
        total = strtoul(argument, NULL, 10);
        while (text.size < FAKE_PACKET && channel->progress + text.size < total)
            buffer_add_byte(&text, fake_byte(channel->progress + text.size));
    } else {
        for (const char *at = argument; *at; at++)
            buffer_add(&text, *at == '@' ? channel->token : at, *at == '@' ? FAKE_TOKEN_LENGTH : 1);
        first = channel->progress;
        total = text.size;
    }
    size_t size = strcmp(verb, "drip") == 0 ? 1 : text.size;
    channel->progress += size;
    channel->events->data(channel->owner, strcmp(verb, "err") == 0 ? STREAM_ERR : STREAM_OUT,
                          text.data + first, size);
    buffer_free(&text);
    return channel->progress == total;
}

static inline bool fake_has_stop_order(const struct fake_channel *guard)
{
    char order[sizeof "stop  42 " + FAKE_TOKEN_LENGTH];
    snprintf(order, sizeof order, "stop %s 42 ", guard->connection->node->latest->token);
    return strstr(buffer_text(&guard->input), order) != NULL;
}

enum fake_progress {
    FAKE_WAITS,
    FAKE_GOES_ON,
    FAKE_DONE
};

static inline enum fake_progress fake_await(bool condition)
{
    return condition ? FAKE_DONE : FAKE_WAITS;
}

static inline enum fake_progress fake_perform(struct fake_channel *channel, const char *verb,
                                              const char *argument)
{
    struct fake_node *node = channel->connection->node;
    bool prints_mark = strcmp(verb, "run") == 0 && !channel->progress;
    if (prints_mark || strstr("out err drip flood", verb)) {
        if (channel->is_paused)
            return FAKE_WAITS;
        bool is_last = fake_print(channel, verb, prints_mark ? "@ 42\n" : argument);
        return is_last && !prints_mark ? FAKE_DONE : FAKE_GOES_ON;
    }
    if (strcmp(verb, "run") == 0 || strcmp(verb, "go") == 0)
        return fake_await(channel->input.size > 0);
    if (strcmp(verb, "eof") == 0)
        return fake_await(channel->input_ended);
    if (strcmp(verb, "kill") == 0)
        return fake_await(node->was_killed = fake_has_stop_order(channel));
    if (strcmp(verb, "killed") == 0)
        return fake_await(node->was_killed);

    if (strcmp(verb, "exit") == 0)
        channel->events->exited(channel->owner, (int)strtol(argument, NULL, 10), NULL);
    else if (strcmp(verb, "signal") == 0)
        channel->events->exited(channel->owner, 0, argument);
    else if (strcmp(verb, "close") == 0)
        fake_end(channel, true, false, NULL);
    else if (strcmp(verb, "cut") == 0)
        fake_end(channel, true, true, "connection cut");
    else if (strcmp(verb, "hook") == 0)
        fake.hook();
    else
        fake_abort(verb, "a part that scripts can have");
    return FAKE_DONE;
}

/* One event each time, since the owner may close the channel in it. */
static inline void fake_play(void *self)
{
    struct fake_channel *channel = self;
    if (channel->connection->is_broken || strcmp(channel->script, "dead") == 0) {
        fake_end(channel, channel->has_started, true, "connection dead");
    } else if (strcmp(channel->script, "refuse") == 0) {
        fake_end(channel, false, false, "session refused");
    } else if (!channel->has_started) {
        channel->has_started = true;
        channel->events->started(channel->owner);
    } else if (channel->owes_drained) {
        channel->owes_drained = false;
        channel->events->drained(channel->owner);
    } else {
        size_t length = strcspn(channel->script, "|");
        char *verb = alloc_bytes(channel->script, length);
        char *argument = verb + strcspn(verb, ":");
        if (*argument)
            *argument++ = '\0';
        enum fake_progress progress = length ? fake_perform(channel, verb, argument) : FAKE_WAITS;
        free(verb);
        if (progress == FAKE_WAITS)
            return;
        if (progress == FAKE_DONE) {
            channel->script += length + (channel->script[length] != '\0');
            channel->progress = 0;
        }
    }
    fake_wake(channel->connection->node);
}

static inline void fake_find_token(struct fake_channel *channel)
{
    for (const char *at = channel->command; *at && !channel->token[0]; at++)
        if (strspn(at, "0123456789abcdef") == FAKE_TOKEN_LENGTH)
            memcpy(channel->token, at, FAKE_TOKEN_LENGTH);
}

static inline void fake_choose_script(struct fake_channel *channel, struct fake_node *node)
{
    const char *name = strstr(channel->command, "do-");
    name = name ? name + strlen("do-") : strstr(channel->command, "boot-id");
    if (!name) {
        fake_log(node, "guard", strlen("guard"));
        channel->script = node->script.guard ? node->script.guard : GUARD_ANSWERS("0");
        return;
    }
    fake_log(node, name, strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789-"));
    size_t turn = node->session_count++;
    while (turn && (turn >= FAKE_SESSIONS || !node->script.sessions[turn]))
        turn--;
    channel->script = node->script.sessions[turn];
    FAKE_REQUIRE(channel->script);
    node->latest = channel;
    node->was_killed = false;
}

static inline struct channel *fake_open_channel(struct link *link,
                                                const struct channel_request *request,
                                                const struct channel_events *events, void *owner)
{
    struct connection *connection = (struct connection *)link;
    struct fake_node *node = connection->node;
    fake_check_connection(connection);
    if (fake.on_session)
        fake.on_session((size_t)(node - fake.nodes));
    struct fake_channel *channel = alloc_zeroed(1, sizeof *channel);
    *channel = (struct fake_channel){.base.type = link->type,
                                     .next = node->channels,
                                     .connection = connection,
                                     .timer = timer_new(connection->dialer->loop, channel),
                                     .events = events,
                                     .owner = owner,
                                     .command = alloc_text(request->command)};
    node->channels = channel;
    connection->channel_count++;
    fake_find_token(channel);
    fake_choose_script(channel, node);
    fake_wake(node);
    return &channel->base;
}

static inline struct fake_channel *fake_use(struct channel *base)
{
    struct fake_channel *channel = (struct fake_channel *)base;
    FAKE_REQUIRE(!channel->is_closed);
    fake_check_connection(channel->connection);
    fake_wake(channel->connection->node);
    return channel;
}

static inline void fake_write(struct channel *base, const char *data, size_t size)
{
    struct fake_channel *channel = fake_use(base);
    FAKE_REQUIRE(!channel->input_ended);
    if (!channel->input.size)
        fake_log(channel->connection->node, "go", strlen("go"));
    buffer_add(&channel->input, data, size);
    channel->owes_drained = true;
}

static inline void fake_end_input(struct channel *base)
{
    fake_use(base)->input_ended = true;
}

static inline void fake_pause(struct channel *base, bool paused)
{
    struct fake_channel *channel = fake_use(base);
    channel->is_paused = paused;
    channel->connection->node->pause_count += paused;
}

static inline void fake_close_channel(struct channel *base)
{
    struct fake_channel *channel = fake_use(base);
    channel->is_closed = true;
    channel->connection->channel_count--;
    timer_free(channel->timer);
}

static inline void fake_log_in(void *self)
{
    struct connection *connection = self;
    struct fake_node *node = connection->node;
    const char *logins = node->script.logins ? node->script.logins : "y";
    size_t turn = node->login_count++;
    char answer = logins[turn < strlen(logins) ? turn : strlen(logins) - 1];
    connection->is_open = answer == 'y';
    if (answer == 'y') {
        connection->events->opened(connection->owner);
    } else if (answer == 'h') {
        fake.hook();
    } else {
        char *cause = alloc_text("no route");
        connection->events->failed(
            connection->owner, &(struct link_failure){.state = STATE_UNREACHABLE, .cause = cause});
        free(cause);
    }
}

/* NOLINTBEGIN(misc-definitions-in-headers): each test program is one file. */

struct connection *connection_open(struct dialer *dialer, const struct node *node,
                                   const struct link_events *events, void *owner)
{
    static const struct link_type type = {.name = "fake",
                                          .exit_follows_output = true,
                                          .open_channel = fake_open_channel,
                                          .write = fake_write,
                                          .end_input = fake_end_input,
                                          .pause = fake_pause,
                                          .close_channel = fake_close_channel};
    struct fake_node *scripted = &fake.nodes[node - fake.targets];
    struct connection *connection = alloc_zeroed(1, sizeof *connection);
    *connection = (struct connection){.link.type = &type,
                                      .next = scripted->connections,
                                      .node = scripted,
                                      .dialer = dialer,
                                      .thread = pthread_self(),
                                      .timer = timer_new(dialer->loop, connection),
                                      .events = events,
                                      .owner = owner};
    scripted->connections = connection;
    dialer->connection_count++;
    fake_log(scripted, "login", strlen("login"));
    size_t open = ++fake.open_connections;
    for (size_t most = 0; most < open;)
        if (atomic_compare_exchange_weak(&fake.most_connections, &most, open))
            break;
    timer_set(connection->timer, 0, fake_log_in);
    return connection;
}

void connection_close(struct connection *connection)
{
    if (!connection)
        return;
    fake_check_connection(connection);
    FAKE_REQUIRE(connection->channel_count == 0);
    connection->is_closed = true;
    connection->dialer->connection_count--;
    fake.open_connections--;
    timer_free(connection->timer);
}

/* No test on fake nodes may start a real process. */
struct link *local_link_open(uv_loop_t *loop, const char *directory)
{
    FAKE_REQUIRE(!loop && !directory);
    return NULL;
}

struct link *connection_link(const struct connection *connection)
{
    fake_check_connection(connection);
    FAKE_REQUIRE(connection->is_open);
    return (struct link *)&connection->link;
}

const char *connection_transport(const struct connection *connection)
{
    fake_check_connection(connection);
    return "fake";
}

const char *connection_fallback(const struct connection *connection)
{
    fake_check_connection(connection);
    return NULL;
}

bool connection_fallback_is_news(const struct connection *connection)
{
    fake_check_connection(connection);
    return false;
}

const char *connection_warning(const struct connection *connection)
{
    fake_check_connection(connection);
    return NULL;
}

struct dialer *dialer_new(struct transport *transport, uv_loop_t *loop, size_t fanout)
{
    (void)transport, (void)fanout;
    struct dialer *dialer = alloc_zeroed(1, sizeof *dialer);
    dialer->loop = loop;
    return dialer;
}

void dialer_close(struct dialer *dialer)
{
    FAKE_REQUIRE(dialer->connection_count == 0);
    free(dialer);
}

struct transport *transport_new(const struct access *access, struct vault *vault, struct error *err)
{
    (void)access, (void)vault, (void)err;
    return alloc_zeroed(1, 1);
}

void transport_free(struct transport *transport)
{
    free(transport);
}

bool transport_admit(struct transport *transport, const struct targets *targets, const bool *wanted,
                     struct error *err)
{
    (void)transport, (void)targets, (void)wanted, (void)err;
    return true;
}

void transport_stop(struct transport *transport)
{
    (void)transport;
}

unsigned transport_descriptors(const struct transport *transport)
{
    (void)transport;
    return 1;
}

unsigned transport_threads(const struct transport *transport, unsigned wanted)
{
    (void)transport;
    return wanted;
}

char *transport_describe(struct transport *transport, const struct node *node, struct error *err)
{
    (void)transport, (void)err;
    return alloc_text(node->name);
}

/* NOLINTEND(misc-definitions-in-headers) */

/* Makes `count` nodes, n0 and so on, that all follow `script`. */
static inline struct targets fake_begin(size_t count, struct fake_script script)
{
    memset(&fake, 0, sizeof fake);
    for (size_t rank = 0; rank < count && rank < FAKE_NODES; rank++) {
        snprintf(fake.names[rank], sizeof fake.names[rank], "n%zu", rank);
        fake.targets[rank] = (struct node){.name = fake.names[rank], .host = fake.names[rank]};
        fake.nodes[rank].script = script;
    }
    alarm(FAKE_HANG_SECONDS);
    return (struct targets){.nodes = fake.targets, .count = count};
}

/* Call it once every loop has ended. */
static inline void fake_finish(void)
{
    alarm(0);
    assert_int_equal(fake.open_connections, 0);
    for (struct fake_node *node = fake.nodes; node < fake.nodes + FAKE_NODES; node++) {
        for (struct fake_channel *channel = node->channels, *next; channel; channel = next) {
            next = channel->next;
            buffer_free(&channel->input);
            free(channel->command);
            free(channel);
        }
        for (struct connection *connection = node->connections, *next; connection;
             connection = next) {
            next = connection->next;
            free(connection);
        }
        buffer_free(&node->log);
    }
}

/* Like "failed, exit 3: the cause (the note) <never sent>". */
static inline void describe_result(struct buffer *out, const struct result *result)
{
    buffer_add_text(out, state_name(result->state));
    if (result->has_exit)
        buffer_format(out, ", exit %d", result->exit);
    if (result->signal)
        buffer_format(out, ", signal %s", result->signal);
    if (result->error)
        buffer_format(out, ": %s", result->error);
    if (result->note)
        buffer_format(out, " (%s)", result->note);
    if (result_was_never_sent(result))
        buffer_add_text(out, " <never sent>");
    if (result->still_running)
        buffer_add_text(out, " <still running>");
    if (result->is_waiting)
        buffer_format(out, " <waiting%s%s>", result->boot_id ? " since " : "",
                      result->boot_id ? result->boot_id : "");
}

/* A star in `pattern` stands for any text. */
static inline void assert_text(const char *name, const struct buffer *text, const char *pattern)
{
    if (fnmatch(pattern ? pattern : "", buffer_text(text), 0) != 0)
        fail_msg("%s:\n     got %s\n  wanted %s", name, buffer_text(text), pattern ? pattern : "");
}

#endif
