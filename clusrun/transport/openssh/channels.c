#include "clusrun/transport/openssh/channel.h"

#include "common/alloc.h"
#include "common/number.h"

#include <stdlib.h>
#include <string.h>

enum {
    PACKET_LIMIT = 32768,
    TERMINAL_ROWS = 24,
    TERMINAL_COLUMNS = 80,
    MODE_END = 0,
    MODE_ECHO = 53,
    MODE_OPOST = 70
};

struct channels {
    const struct channels_io *io;
    void *owner;
    uint32_t window;
    const struct strlist *environment;
    bool forwards_agent;
    bool runs_singly;
    char *broken;                 /* the cause */
    struct proxy_channel **slots; /* by our number for a channel; NULL where it is free */
    size_t slot_count;
    size_t slot_capacity;
};

struct channels *channels_new(const struct channels_io *io, void *owner, uint32_t window,
                              const struct strlist *environment)
{
    struct channels *channels = alloc_zeroed(1, sizeof *channels);
    channels->io = io;
    channels->owner = owner;
    channels->window = window > PACKET_LIMIT ? window : PACKET_LIMIT;
    channels->environment = environment;
    return channels;
}

void channels_forward_agent(struct channels *channels)
{
    channels->forwards_agent = true;
}

void channels_run_singly(struct channels *channels)
{
    channels->runs_singly = true;
}

static void free_channel(struct proxy_channel *channel)
{
    channel->channels->slots[channel->id] = NULL;
    queue_clear(&channel->input);
    for (int stream = 0; stream < STREAM_COUNT; stream++)
        queue_clear(&channel->held[stream]);
    free(channel->command);
    free(channel->refusal);
    free(channel->signal);
    free(channel);
}

void channels_free(struct channels *channels)
{
    for (size_t id = 0; id < channels->slot_count; id++)
        if (channels->slots[id])
            free_channel(channels->slots[id]);
    free((void *)channels->slots);
    free(channels->broken);
    free(channels);
}

static struct buffer begin(enum message_type type)
{
    struct buffer message = {0};
    buffer_add_byte(&message, 0);
    buffer_add_byte(&message, (char)type);
    return message;
}

static struct buffer begin_on(const struct proxy_channel *channel, enum message_type type)
{
    struct buffer message = begin(type);
    wire_add_u32(&message, channel->their_id);
    return message;
}

static struct buffer begin_request(const struct proxy_channel *channel, const char *name,
                                   bool wants_reply)
{
    struct buffer message = begin_on(channel, MESSAGE_REQUEST);
    wire_add_text(&message, name);
    buffer_add_byte(&message, (char)wants_reply);
    return message;
}

/* Frees the message. */
static void send_message(const struct proxy_channel *channel, struct buffer *message,
                         const void *data, size_t size)
{
    const struct channels *channels = channel->channels;
    if (!channels->broken)
        channels->io->send(channels->owner, message, data, size);
    buffer_free(message);
}

/* A message that has nothing but its type and the channel's number. */
static void send_bare(const struct proxy_channel *channel, enum message_type type)
{
    struct buffer message = begin_on(channel, type);
    send_message(channel, &message, NULL, 0);
}

static void send_open(const struct proxy_channel *channel, const struct channel_request *request)
{
    struct buffer message = begin(MESSAGE_OPEN);
    wire_add_text(&message, request->command ? "session" : "direct-tcpip");
    wire_add_u32(&message, channel->id);
    wire_add_u32(&message, channel->window);
    wire_add_u32(&message, PACKET_LIMIT);
    if (!request->command) {
        wire_add_text(&message, request->host);
        wire_add_u32(&message, request->port);
        wire_add_text(&message, "127.0.0.1"); /* where it comes from, as ssh -W says it */
        wire_add_u32(&message, UINT16_MAX);
    }
    send_message(channel, &message, NULL, 0);
}

static void ask_for_terminal(const struct proxy_channel *channel)
{
    static const char modes[] = {MODE_ECHO, 0, 0, 0, 0, MODE_OPOST, 0, 0, 0, 0, MODE_END};
    struct buffer message = begin_request(channel, "pty-req", true);
    wire_add_text(&message, "dumb");
    wire_add_u32(&message, TERMINAL_COLUMNS);
    wire_add_u32(&message, TERMINAL_ROWS);
    wire_add_u32(&message, 0);
    wire_add_u32(&message, 0);
    wire_add_string(&message, modes, sizeof modes);
    send_message(channel, &message, NULL, 0);
}

static void send_command(const struct proxy_channel *channel)
{
    const struct strlist *environment = channel->channels->environment;
    for (size_t i = 0; i < environment->count; i++) {
        const char *setting = environment->items[i];
        size_t length = strcspn(setting, "=");
        struct buffer message = begin_request(channel, "env", false);
        wire_add_string(&message, setting, length);
        wire_add_text(&message, setting + length + (setting[length] != '\0'));
        send_message(channel, &message, NULL, 0);
    }
    if (channel->channels->forwards_agent) {
        struct buffer message = begin_request(channel, "auth-agent-req@openssh.com", false);
        send_message(channel, &message, NULL, 0);
    }
    struct buffer message = begin_request(channel, "exec", true);
    wire_add_text(&message, channel->command);
    send_message(channel, &message, NULL, 0);
}

static void send_requests(struct proxy_channel *channel)
{
    if (channel->phase == PHASE_OPEN && channel->pty) {
        ask_for_terminal(channel);
        channel->phase = PHASE_TERMINAL;
    } else if (channel->phase == PHASE_OPEN || channel->phase == PHASE_READY) {
        send_command(channel);
        channel->phase = PHASE_COMMAND_SENT;
    }
}

static void send_input(struct proxy_channel *channel)
{
    const struct channels *channels = channel->channels;
    while (channel->input.size && channel->their_window &&
           channels->io->has_room(channels->owner)) {
        size_t size = 0;
        const char *data = queue_front(&channel->input, &size);
        size = least(least(size, channel->their_window),
                     least(channel->their_packet_limit, PACKET_LIMIT));
        struct buffer message = begin_on(channel, MESSAGE_DATA);
        wire_add_u32(&message, (uint32_t)size);
        send_message(channel, &message, data, size);
        queue_consume(&channel->input, size);
        channel->their_window -= (uint32_t)size;
    }
    if (channel->input_ended && !channel->input.size && !channel->sent_eof) {
        send_bare(channel, MESSAGE_EOF);
        channel->sent_eof = true;
    }
}

static void send_credit(struct proxy_channel *channel)
{
    if (channel->credit < channel->channels->window / 4)
        return;
    struct buffer message = begin_on(channel, MESSAGE_WINDOW_ADJUST);
    wire_add_u32(&message, channel->credit);
    send_message(channel, &message, NULL, 0);
    channel->window += channel->credit;
    channel->credit = 0;
}

/* No more will come. A session's status may follow its EOF, but a tunnel has none. */
static bool is_over(const struct proxy_channel *channel)
{
    return channel->got_close || channel->phase == PHASE_REFUSED ||
           (channel->got_eof && !channel->command);
}

static bool is_live(const struct proxy_channel *channel)
{
    return !channel->released && !is_over(channel) && !channel->channels->broken;
}

static void send_pending(struct proxy_channel *channel)
{
    if (channel->owed_reply)
        send_bare(channel, (enum message_type)channel->owed_reply);
    channel->owed_reply = 0;
    if (is_live(channel)) {
        send_requests(channel);
        if (channel->phase == PHASE_RUNNING) {
            send_input(channel);
            send_credit(channel);
        }
    } else if (channel->phase != PHASE_OPENING && !channel->sent_close) {
        send_bare(channel, MESSAGE_CLOSE);
        channel->sent_close = true;
    }
}

static bool report_data(struct proxy_channel *channel, enum stream stream)
{
    struct queue *held = &channel->held[stream];
    if (!channel->events || channel->paused || !held->size)
        return false;
    size_t size = 0;
    const char *data = queue_front(held, &size);
    channel->events->data(channel->owner, stream, data, size);
    channel->credit += (uint32_t)size;
    queue_consume(held, size);
    return true;
}

static void wake(const struct proxy_channel *channel)
{
    channel->channels->io->wake(channel->channels->owner);
}

static bool has_drained(const struct proxy_channel *channel)
{
    return channel->phase == PHASE_RUNNING && is_live(channel) && channel->owes_drained &&
           !channel->input.size;
}

/* Any event may close the channel, which clears `events`. */
static void report_progress(struct proxy_channel *channel)
{
    if (channel->events && !channel->reported_started) {
        channel->reported_started = true;
        channel->events->started(channel->owner);
    }
    for (bool moved = true; moved;) {
        moved = report_data(channel, STREAM_OUT);
        moved |= report_data(channel, STREAM_ERR);
    }
    if (channel->events && channel->got_exit && !channel->reported_exited) {
        channel->reported_exited = true;
        channel->events->exited(channel->owner, channel->status, channel->signal);
    }
    if (channel->events && channel->got_answer) {
        void (*answered)(void *owner) = channel->answered;
        channel->got_answer = false;
        channel->answered = NULL;
        answered(channel->owner);
    }
    if (channel->events && has_drained(channel)) {
        channel->owes_drained = false;
        channel->events->drained(channel->owner);
    }
}

static void report_end(struct proxy_channel *channel)
{
    bool is_running = channel->phase == PHASE_RUNNING;
    if (!channel->events || is_live(channel) ||
        (is_running && (channel->held[STREAM_OUT].size || channel->held[STREAM_ERR].size)))
        return;
    struct channel_end end = {
        .sent = is_running || channel->phase == PHASE_COMMAND_SENT,
        .link_broken = channel->channels->broken != NULL,
        .cause = is_over(channel) ? channel->refusal : channel->channels->broken,
    };
    if (!end.cause && !is_running)
        end.cause = "the server closed the session before the command started";
    const struct channel_events *events = channel->events;
    channel->events = NULL;
    events->ended(channel->owner, &end);
}

static void advance(struct proxy_channel *channel)
{
    send_pending(channel);
    if (channel->phase == PHASE_RUNNING)
        report_progress(channel);
    report_end(channel);
    send_pending(channel);
    /* Its number is free only when the server can no longer use it. */
    if (channel->released && (channel->got_close || channel->channels->broken))
        free_channel(channel);
    else if (has_drained(channel))
        wake(channel);
}

bool channels_receive(struct channels *channels, struct wire message)
{
    (void)wire_byte(&message);
    uint8_t type = wire_byte(&message);
    uint32_t id = wire_u32(&message);
    if (message.failed || channels->broken || id >= channels->slot_count || !channels->slots[id] ||
        !channel_take_message(channels->slots[id], type, message))
        return false;
    advance(channels->slots[id]);
    return true;
}

void channels_work(struct channels *channels)
{
    for (size_t id = 0; id < channels->slot_count; id++)
        if (channels->slots[id])
            advance(channels->slots[id]);
}

void channels_break(struct channels *channels, const char *cause)
{
    if (!channels->broken)
        channels->broken = alloc_text(cause);
    channels->io->wake(channels->owner);
}

static uint32_t free_slot(struct channels *channels)
{
    size_t id = 0;
    while (id < channels->slot_count && channels->slots[id])
        id++;
    if (id == channels->slot_count)
        APPEND(channels->slots, channels->slot_count, channels->slot_capacity, NULL);
    return (uint32_t)id;
}

/* Dropbear closes a session only once its command has exited. */
static bool has_open_session(const struct channels *channels)
{
    for (size_t id = 0; id < channels->slot_count; id++) {
        const struct proxy_channel *channel = channels->slots[id];
        if (channel && channel->command && !channel->got_exit && !channel->got_close)
            return true;
    }
    return false;
}

struct channel *channels_open(struct channels *channels, const struct link_type *type,
                              const struct channel_request *request,
                              const struct channel_events *events, void *owner)
{
    bool is_busy = channels->runs_singly && request->command && !channels->broken &&
                   has_open_session(channels);
    struct proxy_channel *channel = alloc_zeroed(1, sizeof *channel);
    *channel = (struct proxy_channel){
        .base.type = type,
        .channels = channels,
        .events = events,
        .owner = owner,
        .command = alloc_text(request->command),
        .pty = request->pty,
        .id = free_slot(channels),
        .window = channels->window,
    };
    channels->slots[channel->id] = channel;
    if (is_busy) {
        channel->phase = PHASE_REFUSED;
        channel->refusal = alloc_text(DROPBEAR_IS_BUSY);
        channel->got_close = channel->sent_close = true;
    } else {
        send_open(channel, request);
    }
    if (channels->broken || is_busy)
        wake(channel);
    return &channel->base;
}

void channels_write(struct channel *base, const char *data, size_t size)
{
    struct proxy_channel *channel = (struct proxy_channel *)base;
    if (is_live(channel) && !channel->input_ended) {
        queue_add(&channel->input, data, size);
        channel->owes_drained = true;
        wake(channel);
    }
}

void channels_end_input(struct channel *base)
{
    struct proxy_channel *channel = (struct proxy_channel *)base;
    channel->input_ended = true;
    wake(channel);
}

void channels_pause(struct channel *base, bool paused)
{
    struct proxy_channel *channel = (struct proxy_channel *)base;
    if (channel->paused && !paused)
        wake(channel);
    channel->paused = paused;
}

void channels_ping(struct channel *base, void (*answered)(void *owner))
{
    struct proxy_channel *channel = (struct proxy_channel *)base;
    if (!is_live(channel))
        return;
    channel->answered = answered;
    struct buffer message = begin_request(channel, "keepalive@openssh.com", true);
    send_message(channel, &message, NULL, 0);
}

void channels_close(struct channel *base)
{
    struct proxy_channel *channel = (struct proxy_channel *)base;
    channel->released = true;
    channel->events = NULL;
    queue_clear(&channel->input);
    wake(channel);
}
