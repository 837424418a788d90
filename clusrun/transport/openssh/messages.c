/* What the server says about a channel. */
#include "clusrun/transport/openssh/channel.h"

#include "common/alloc.h"
#include "common/number.h"

enum {
    EXTENDED_STDERR = 1,
    TEXT_LIMIT = 200 /* of a server's text, kept for a cause or a signal's name */
};

static bool take_confirmation(struct proxy_channel *channel, struct wire body)
{
    channel->their_id = wire_u32(&body);
    channel->their_window = wire_u32(&body);
    channel->their_packet_limit = wire_u32(&body);
    if (body.failed || !channel->their_packet_limit)
        return false;
    channel->phase = channel->command ? PHASE_OPEN : PHASE_RUNNING;
    return true;
}

static bool take_open_failure(struct proxy_channel *channel, struct wire body)
{
    (void)wire_u32(&body);
    struct wire reason = wire_string(&body);
    if (body.failed)
        return false;
    channel->refusal =
        alloc_format("the server refused a %s%s%.*s", channel->command ? "session" : "tunnel",
                     reason.size ? ": " : "", (int)least(reason.size, TEXT_LIMIT), reason.data);
    channel->phase = PHASE_REFUSED;
    channel->got_close = channel->sent_close = true;
    return true;
}

static bool take_reply(struct proxy_channel *channel, bool accepted)
{
    bool is_terminal = channel->phase == PHASE_TERMINAL;
    channel->got_answer = channel->answered != NULL;
    if (!is_terminal && channel->phase != PHASE_COMMAND_SENT)
        return true;
    if (accepted) {
        channel->phase = is_terminal ? PHASE_READY : PHASE_RUNNING;
    } else {
        channel->phase = PHASE_REFUSED;
        channel->refusal =
            alloc_format("the server refused %s", is_terminal ? "a terminal" : "the command");
    }
    return true;
}

/* Output or an exit status shows that the command runs, even if it overtakes the server's yes. */
static void note_running(struct proxy_channel *channel)
{
    if (channel->phase == PHASE_COMMAND_SENT)
        channel->phase = PHASE_RUNNING;
}

static bool take_data(struct proxy_channel *channel, struct wire body, bool is_extended)
{
    bool is_wanted = !is_extended || wire_u32(&body) == EXTENDED_STDERR;
    struct wire data = wire_string(&body);
    if (body.failed || data.size > channel->window)
        return false;
    note_running(channel);
    channel->window -= (uint32_t)data.size;
    enum stream stream = is_extended ? STREAM_ERR : STREAM_OUT;
    if (!is_wanted || !channel->events || !data.size) {
        channel->credit += (uint32_t)data.size;
    } else if (channel->paused || !channel->reported_started || channel->held[stream].size) {
        queue_add(&channel->held[stream], data.data, data.size);
    } else {
        channel->credit += (uint32_t)data.size;
        channel->events->data(channel->owner, stream, (const char *)data.data, data.size);
    }
    return true;
}

static bool take_window(struct proxy_channel *channel, struct wire body)
{
    channel->their_window += (uint32_t)least(wire_u32(&body), UINT32_MAX - channel->their_window);
    return !body.failed;
}

static bool take_exit(struct proxy_channel *channel, struct wire body, bool is_signal)
{
    struct wire name = is_signal ? wire_string(&body) : wire_of(NULL, 0);
    uint32_t status = is_signal ? 0 : wire_u32(&body);
    if (body.failed)
        return false;
    note_running(channel);
    if (!channel->got_exit && channel->phase == PHASE_RUNNING) {
        channel->got_exit = true;
        channel->status = (int)status; /* Windows uses all 32 bits */
        channel->signal = is_signal ? alloc_bytes(name.data, least(name.size, TEXT_LIMIT)) : NULL;
    }
    return true;
}

static bool take_request(struct proxy_channel *channel, struct wire body)
{
    struct wire name = wire_string(&body);
    bool wants_reply = wire_byte(&body) != 0;
    bool is_signal = wire_is(name, "exit-signal");
    bool is_exit = is_signal || wire_is(name, "exit-status");
    if (body.failed || (is_exit && !take_exit(channel, body, is_signal)))
        return false;
    /* sshd's ClientAlive probes come this way, and a refusal is answer enough. */
    if (wants_reply && !channel->sent_close)
        channel->owed_reply = is_exit ? MESSAGE_SUCCESS : MESSAGE_FAILURE;
    return true;
}

bool channel_take_message(struct proxy_channel *channel, uint8_t type, struct wire body)
{
    bool answers_open = type == MESSAGE_OPEN_CONFIRMATION || type == MESSAGE_OPEN_FAILURE;
    if (channel->got_close || answers_open != (channel->phase == PHASE_OPENING))
        return false;
    switch (type) {
    case MESSAGE_OPEN_CONFIRMATION:
        return take_confirmation(channel, body);
    case MESSAGE_OPEN_FAILURE:
        return take_open_failure(channel, body);
    case MESSAGE_WINDOW_ADJUST:
        return take_window(channel, body);
    case MESSAGE_DATA:
    case MESSAGE_EXTENDED_DATA:
        return take_data(channel, body, type == MESSAGE_EXTENDED_DATA);
    case MESSAGE_EOF:
        channel->got_eof = true;
        return true;
    case MESSAGE_CLOSE:
        channel->got_close = true;
        return true;
    case MESSAGE_REQUEST:
        return take_request(channel, body);
    case MESSAGE_SUCCESS:
    case MESSAGE_FAILURE:
        return take_reply(channel, type == MESSAGE_SUCCESS);
    default:
        return false;
    }
}
