#include "clusrun/transport/native/channel.h"

#include "clusrun/transport/ssh/server_version.h"
#include "common/alloc.h"
#include "common/queue.h"

#include <stdlib.h>
#include <string.h>

enum {
    READ_SIZE = 64 * 1024
};

enum native_channel_phase {
    PHASE_WAITING, /* for libssh2's channel */
    PHASE_ENVIRONMENT,
    PHASE_TERMINAL,
    PHASE_EXEC,
    PHASE_RUNNING,
    PHASE_ENDED,
    PHASE_CLOSING,
    PHASE_GONE,
};

struct native_channel {
    struct channel base;
    const struct channel_context *context;
    enum native_channel_phase phase;
    LIBSSH2_CHANNEL *raw;
    uint32_t number;
    char *command;
    bool pty;
    bool awaits_input;
    size_t next_variable;
    bool sent;
    bool sent_with_variable;
    struct queue input;
    bool input_ends;
    bool paused;
    bool exited;
    void (*answered)(void *owner); /* set while a ping is under way */
    const struct channel_events *events;
    void *owner;
};

static void end(struct native_channel *channel, bool link_broken, const char *cause)
{
    /* No input is sent before the node has accepted the command. */
    bool sent = channel->sent && (channel->phase == PHASE_RUNNING || !channel->awaits_input);
    channel->phase = PHASE_ENDED;
    channel->events->ended(channel->owner, &(struct channel_end){sent, link_broken, cause});
}

/* Whether a libssh2 call succeeded. Any error but "would block" ends the session. */
static bool went_through(struct native_channel *channel, ssize_t status)
{
    if (status < 0 && status != LIBSSH2_ERROR_EAGAIN)
        session_fail(channel->context->session, (int)status);
    return status >= 0;
}

/* The first call sends the command, and later ones look for the answer. */
static int request_exec(struct native_channel *channel)
{
    channel->sent = true;
    return libssh2_channel_process_startup(channel->raw, "exec", 4, channel->command,
                                           (unsigned)strlen(channel->command));
}

/*
 * libssh2 awaits the answer for each variable, but the command can follow the last one at once. It
 * may then swap the two answers. So this is only for OpenSSH, which shows in another way that it
 * has accepted a command: just before it says so, it opens the window for input.
 */
static bool can_send_with_variable(const struct native_channel *channel)
{
    const struct session *session = channel->context->session;
    return channel->next_variable + 1 == channel->context->environment->count &&
           channel->awaits_input && !channel->pty && !channel->sent && !session_end(session) &&
           !libssh2_channel_window_write(channel->raw) &&
           server_is_openssh_from(session_server_version(session), 7, 2);
}

/* As with ssh, a variable that the server does not accept is no error. */
static bool advance_environment(struct native_channel *channel)
{
    const struct strlist *environment = channel->context->environment;
    if (channel->next_variable == environment->count) {
        channel->phase = PHASE_TERMINAL;
        return true;
    }
    const char *name = environment->items[channel->next_variable];
    size_t length = strcspn(name, "=");
    const char *value = name + length + (name[length] != '\0');
    int status = libssh2_channel_setenv_ex(channel->raw, name, (unsigned)length, value,
                                           (unsigned)strlen(value));
    if (status == LIBSSH2_ERROR_EAGAIN && can_send_with_variable(channel)) {
        channel->sent_with_variable = true;
        (void)went_through(channel, request_exec(channel));
    }
    if (status != LIBSSH2_ERROR_CHANNEL_REQUEST_DENIED && !went_through(channel, status))
        return false;
    channel->next_variable++;
    return true;
}

static bool advance_terminal(struct native_channel *channel)
{
    /* ECHO and OPOST off (RFC 4254, 8): output keeps its bytes, and input is not echoed. */
    static const char modes[] = {53, 0, 0, 0, 0, 70, 0, 0, 0, 0, 0};
    int status = channel->pty ? libssh2_channel_request_pty_ex(channel->raw, "dumb", 4, modes,
                                                               sizeof modes, 80, 24, 0, 0)
                              : 0;
    if (status == LIBSSH2_ERROR_CHANNEL_REQUEST_DENIED)
        end(channel, false, "the node refused a terminal");
    else if (went_through(channel, status))
        channel->phase = PHASE_EXEC;
    return channel->phase != PHASE_TERMINAL;
}

static bool advance_exec(struct native_channel *channel)
{
    if (!channel->sent && session_end(channel->context->session))
        return false;
    int status = request_exec(channel);
    if (channel->sent_with_variable && (!status || status == LIBSSH2_ERROR_CHANNEL_REQUEST_DENIED))
        status =
            libssh2_channel_window_write(channel->raw) ? 0 : LIBSSH2_ERROR_CHANNEL_REQUEST_DENIED;
    if (status == LIBSSH2_ERROR_CHANNEL_REQUEST_DENIED) {
        channel->sent = false;
        end(channel, false, "the node refused to run a command");
    } else if (went_through(channel, status)) {
        channel->phase = PHASE_RUNNING;
        channel->events->started(channel->owner);
    }
    return channel->phase != PHASE_EXEC;
}

static size_t held(const struct native_channel *channel)
{
    unsigned long available = 0;
    (void)libssh2_channel_window_read_ex(channel->raw, &available, NULL);
    return available;
}

static bool pass_on(struct native_channel *channel, enum stream stream)
{
    if (channel->phase != PHASE_RUNNING || channel->paused || !held(channel))
        return false;
    char chunk[READ_SIZE];
    ssize_t got = libssh2_channel_read_ex(
        channel->raw, stream == STREAM_ERR ? SSH_EXTENDED_DATA_STDERR : 0, chunk, sizeof chunk);
    if (!went_through(channel, got) || got == 0)
        return false;
    channel->events->data(channel->owner, stream, chunk, (size_t)got);
    return true;
}

static bool send_input(struct native_channel *channel)
{
    struct queue *input = &channel->input;
    if (channel->phase != PHASE_RUNNING ||
        buffered_socket_is_full(session_socket(channel->context->session)))
        return false;
    if (!input->size) {
        if (!channel->input_ends || !went_through(channel, libssh2_channel_send_eof(channel->raw)))
            return false;
        channel->input_ends = false;
        return true;
    }
    size_t size = 0;
    const char *data = queue_front(input, &size);
    ssize_t taken = libssh2_channel_write_ex(channel->raw, 0, data, size);
    if (!went_through(channel, taken) || taken == 0)
        return false;
    queue_consume(input, (size_t)taken);
    if (!input->size)
        channel->events->drained(channel->owner);
    return true;
}

/* Of the requests that libssh2 can make of a running command, only this one has an answer. */
static bool advance_ping(struct native_channel *channel)
{
    if (channel->phase != PHASE_RUNNING || !channel->answered)
        return false;
    int status = libssh2_channel_setenv(channel->raw, "CLUSRUN_PING", "1");
    if (status == LIBSSH2_ERROR_TIMEOUT)
        return true; /* ask again: only the keepalives give up on a node */
    if (status != LIBSSH2_ERROR_CHANNEL_REQUEST_DENIED && !went_through(channel, status))
        return false;
    void (*answered)(void *owner) = channel->answered;
    channel->answered = NULL;
    answered(channel->owner);
    return true;
}

static bool notice_exit(struct native_channel *channel)
{
    struct session *session = channel->context->session;
    /* After a failure the message may be one whose MAC was wrong. */
    if (channel->phase != PHASE_RUNNING || channel->exited || session_has_failed(session))
        return false;
    char *signal = NULL;
    (void)libssh2_channel_get_exit_signal(channel->raw, &signal, NULL, NULL, NULL, NULL, NULL);
    channel->exited = signal || session_saw_status(session, channel->number);
    if (!channel->exited)
        return false;
    channel->events->exited(channel->owner, libssh2_channel_get_exit_status(channel->raw), signal);
    libssh2_free(session_raw(session), signal);
    return true;
}

/* EOF may come long before the status, and the status long before EOF. */
static bool notice_end(struct native_channel *channel)
{
    if (channel->phase != PHASE_RUNNING || libssh2_channel_eof(channel->raw) != 1)
        return false;
    if (!channel->exited && !went_through(channel, libssh2_channel_wait_closed(channel->raw)))
        return false;
    if (!notice_exit(channel))
        end(channel, false, NULL);
    return true;
}

static bool advance_running(struct native_channel *channel)
{
    bool moved = pass_on(channel, STREAM_OUT);
    moved |= pass_on(channel, STREAM_ERR);
    moved |= send_input(channel);
    moved |= advance_ping(channel);
    moved |= notice_exit(channel);
    return notice_end(channel) || moved;
}

static bool advance_closing(struct native_channel *channel)
{
    if (channel->raw && !went_through(channel, libssh2_channel_close(channel->raw)))
        return false;
    if (channel->raw) {
        (void)libssh2_channel_free(channel->raw);
        session_forget_status(channel->context->session, channel->number);
    }
    channel->raw = NULL;
    channel->phase = PHASE_GONE;
    return true;
}

/* A server may close a session for being idle, and then answers no request that was under way. */
static bool notice_early_close(struct native_channel *channel)
{
    if (channel->phase == PHASE_WAITING || channel->phase >= PHASE_RUNNING ||
        !channel->awaits_input || libssh2_channel_eof(channel->raw) != 1 ||
        session_end(channel->context->session))
        return false;
    end(channel, false, "the server closed the session before the command started");
    return true;
}

bool native_channel_advance(struct native_channel *channel)
{
    static bool (*const handlers[PHASE_GONE + 1])(struct native_channel *) = {
        [PHASE_ENVIRONMENT] = advance_environment,
        [PHASE_TERMINAL] = advance_terminal,
        [PHASE_EXEC] = advance_exec,
        [PHASE_RUNNING] = advance_running,
        [PHASE_CLOSING] = advance_closing,
    };
    return handlers[channel->phase] &&
           (handlers[channel->phase](channel) || notice_early_close(channel));
}

void native_channel_break(struct native_channel *channel)
{
    const struct session *session = channel->context->session;
    bool holds_data = channel->phase == PHASE_RUNNING && channel->paused && held(channel) &&
                      !session_has_failed(session);
    if (channel->phase < PHASE_ENDED && !holds_data)
        end(channel, true, session_end(session));
}

struct native_channel *native_channel_new(const struct channel_context *context,
                                          const struct channel_request *request,
                                          const struct channel_events *events, void *owner)
{
    struct native_channel *channel = alloc_zeroed(1, sizeof *channel);
    *channel = (struct native_channel){.base.type = context->type,
                                       .context = context,
                                       .command = alloc_text(request->command),
                                       .pty = request->pty,
                                       .awaits_input = request->awaits_input,
                                       .events = events,
                                       .owner = owner};
    return channel;
}

void native_channel_free(struct native_channel *channel)
{
    queue_clear(&channel->input);
    free(channel->command);
    free(channel);
}

bool native_channel_is_waiting(const struct native_channel *channel)
{
    return channel->phase == PHASE_WAITING;
}

void native_channel_attach(struct native_channel *channel, LIBSSH2_CHANNEL *raw, uint32_t number)
{
    channel->raw = raw;
    channel->number = number;
    channel->phase = PHASE_ENVIRONMENT;
}

void native_channel_refuse(struct native_channel *channel, const char *cause)
{
    end(channel, false, cause);
}

bool native_channel_may_run(const struct native_channel *channel)
{
    return channel->sent ? !channel->exited : channel->raw && channel->phase < PHASE_ENDED;
}

bool native_channel_awaits_input(const struct native_channel *channel)
{
    return channel->awaits_input;
}

bool native_channel_is_gone(const struct native_channel *channel)
{
    return channel->phase == PHASE_GONE;
}

LIBSSH2_CHANNEL *native_channel_raw(const struct native_channel *channel)
{
    return channel->raw;
}

static void wake(const struct native_channel *channel)
{
    channel->context->wake(channel->context->link);
}

void native_channel_write(struct channel *base, const char *data, size_t size)
{
    struct native_channel *channel = (struct native_channel *)base;
    queue_add(&channel->input, data, size);
    wake(channel);
}

void native_channel_end_input(struct channel *base)
{
    struct native_channel *channel = (struct native_channel *)base;
    channel->input_ends = true;
    wake(channel);
}

void native_channel_pause(struct channel *base, bool paused)
{
    struct native_channel *channel = (struct native_channel *)base;
    if (channel->paused && !paused)
        wake(channel);
    channel->paused = paused;
}

void native_channel_ping(struct channel *base, void (*answered)(void *owner))
{
    struct native_channel *channel = (struct native_channel *)base;
    channel->answered = answered;
    wake(channel);
}

void native_channel_close(struct channel *base)
{
    struct native_channel *channel = (struct native_channel *)base;
    channel->phase = PHASE_CLOSING;
    wake(channel);
}
