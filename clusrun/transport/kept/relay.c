#include "clusrun/transport/kept/relay.h"

#include "common/alloc.h"

#include <stdlib.h>

static bool is_paused(const struct relay *relay)
{
    return relay->untaken >= relay->window;
}

static void on_started(void *self)
{
    struct relay *relay = self;
    relay->has_started = true;
    queue_clear(&relay->early_input);
    frames_send(relay->frames, MESSAGE_STARTED, relay->id, NULL, 0);
    relay->events->started(relay->owner);
}

static void on_data(void *self, enum stream stream, const char *data, size_t size)
{
    struct relay *relay = self;
    frames_send(relay->frames, stream == STREAM_OUT ? MESSAGE_STDOUT : MESSAGE_STDERR, relay->id,
                data, size);
    relay->untaken += size;
    if (is_paused(relay))
        relay->channel->type->pause(relay->channel, true);
}

static void on_drained(void *self)
{
    struct relay *relay = self;
    struct buffer body = {0};
    wire_add_u32(&body, relay->writes);
    frames_send_built(relay->frames, MESSAGE_DRAINED, relay->id, &body);
}

static void on_exited(void *self, int status, const char *signal)
{
    struct relay *relay = self;
    struct buffer body = {0};
    wire_add_u32(&body, (uint32_t)status);
    protocol_add_text(&body, signal);
    frames_send_built(relay->frames, MESSAGE_EXITED, relay->id, &body);
}

static void on_ended(void *self, const struct channel_end *end)
{
    struct relay *relay = self;
    /* The cause belongs to the link, which the owner may close. */
    char *cause = alloc_text(end->cause);
    struct channel_end copy = {end->sent, end->link_broken, cause};
    relay->channel->type->close_channel(relay->channel);
    relay->channel = NULL;
    relay->events->ended(relay->owner, relay, &copy);
    free(cause);
}

/* While the channel is paused, the answer would overtake the output that the link holds. */
static void on_answered(void *self)
{
    struct relay *relay = self;
    relay->owes_ping = is_paused(relay);
    if (!relay->owes_ping)
        frames_send(relay->frames, MESSAGE_ANSWERED, relay->id, NULL, 0);
}

struct relay *relay_new(struct frame_stream *frames, uint32_t id, struct wire body, size_t window,
                        const struct relay_events *events, void *owner)
{
    struct wire command = wire_string(&body);
    bool pty = wire_u32(&body);
    bool awaits_input = wire_u32(&body);
    if (body.failed)
        return NULL;
    struct relay *relay = alloc_zeroed(1, sizeof *relay);
    *relay = (struct relay){.id = id,
                            .owner = owner,
                            .events = events,
                            .frames = frames,
                            .command = alloc_bytes(command.data, command.size),
                            .pty = pty,
                            .awaits_input = awaits_input,
                            .window = window};
    return relay;
}

void relay_open(struct relay *relay, struct link *link)
{
    static const struct channel_events events = {on_started, on_data, on_drained, on_exited,
                                                 on_ended};
    struct channel_request request = {
        .command = relay->command, .pty = relay->pty, .awaits_input = relay->awaits_input};
    struct channel *channel = link->type->open_channel(link, &request, &events, relay);
    relay->channel = channel;
    while (relay->early_input.size) {
        size_t size = 0;
        const char *data = queue_front(&relay->early_input, &size);
        channel->type->write(channel, data, size);
        queue_consume(&relay->early_input, size);
    }
    if (relay->input_has_ended)
        channel->type->end_input(channel);
}

static void ping(struct relay *relay)
{
    relay->owes_ping = false;
    if (relay->channel->type->ping)
        relay->channel->type->ping(relay->channel, on_answered);
    else
        on_answered(relay);
}

static void note_taken(struct relay *relay, size_t size)
{
    bool was_paused = is_paused(relay);
    relay->untaken -= size < relay->untaken ? size : relay->untaken;
    if (!was_paused || is_paused(relay))
        return;
    relay->channel->type->pause(relay->channel, false);
    if (relay->owes_ping)
        ping(relay);
}

void relay_take(struct relay *relay, struct frame frame)
{
    struct channel *channel = relay->channel;
    if (frame.type == MESSAGE_WRITE) {
        relay->writes++;
        if (!relay->has_started && !relay->has_ended)
            queue_add(&relay->early_input, frame.body.data, frame.body.size);
        if (channel)
            channel->type->write(channel, (const char *)frame.body.data, frame.body.size);
    } else if (frame.type == MESSAGE_END_INPUT) {
        relay->input_has_ended = true;
        if (channel)
            channel->type->end_input(channel);
    } else if (frame.type == MESSAGE_TAKEN && channel) {
        note_taken(relay, wire_u32(&frame.body));
    } else if (frame.type == MESSAGE_PING && channel) {
        ping(relay);
    }
}

void relay_end(struct relay *relay, const struct channel_end *end)
{
    struct buffer body = {0};
    protocol_add_end(&body, end);
    frames_send_built(relay->frames, MESSAGE_ENDED, relay->id, &body);
    relay->has_ended = true;
}

void relay_free(struct relay *relay)
{
    if (relay->channel)
        relay->channel->type->close_channel(relay->channel);
    queue_clear(&relay->early_input);
    free(relay->command);
    free(relay);
}
