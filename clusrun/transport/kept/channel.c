#include "clusrun/transport/kept/channel.h"

#include "common/alloc.h"
#include "common/number.h"
#include "common/timer.h"

#include <stddef.h>
#include <stdlib.h>
#include <sys/queue.h>

enum {
    MOST_IN_FRAME = 1 << 20
};

struct kept_channel {
    struct channel base;
    uint32_t id;
    LIST_ENTRY(kept_channel) siblings;
    struct kept_channels *channels;
    struct frame_stream *frames; /* NULL once the keeper is gone */
    struct timer *timer;
    struct buffer held; /* messages that must not overtake output */
    bool paused;
    bool has_end; /* it has arrived, though it may be held */
    bool is_closed;
    size_t taken; /* bytes of output that the keeper has not been told of */
    uint32_t writes;
    void (*answered)(void *owner);
    const struct channel_events *events;
    void *owner;
};

struct kept_channels {
    uv_loop_t *loop;
    size_t window;
    LIST_HEAD(, kept_channel) all;
    void *ids;
};

struct kept_channels *kept_channels_new(uv_loop_t *loop, size_t window)
{
    struct kept_channels *channels = alloc_zeroed(1, sizeof *channels);
    *channels = (struct kept_channels){.loop = loop, .window = window};
    return channels;
}

void kept_channels_free(struct kept_channels *channels)
{
    free(channels);
}

static void tell_keeper(const struct kept_channel *channel, enum message type, const void *body,
                        size_t size)
{
    if (channel->frames)
        frames_send(channel->frames, type, channel->id, body, size);
}

static void pass_output(struct kept_channel *channel, struct frame frame)
{
    channel->taken += frame.body.size;
    if (channel->taken >= channel->channels->window / 2) {
        tell_keeper(channel, MESSAGE_TAKEN, &(uint32_t){htonl((uint32_t)channel->taken)},
                    sizeof(uint32_t));
        channel->taken = 0;
    }
    channel->events->data(channel->owner, frame.type == MESSAGE_STDOUT ? STREAM_OUT : STREAM_ERR,
                          (const char *)frame.body.data, frame.body.size);
}

static bool is_output(enum message type)
{
    return type == MESSAGE_STDOUT || type == MESSAGE_STDERR;
}

static void raise_event(struct kept_channel *channel, struct frame frame)
{
    struct strlist texts = {0};
    if (is_output(frame.type)) {
        pass_output(channel, frame);
    } else if (frame.type == MESSAGE_STARTED) {
        channel->events->started(channel->owner);
    } else if (frame.type == MESSAGE_DRAINED && wire_u32(&frame.body) == channel->writes) {
        channel->events->drained(channel->owner);
    } else if (frame.type == MESSAGE_EXITED) {
        int status = (int)wire_u32(&frame.body);
        channel->events->exited(channel->owner, status, protocol_text(&frame.body, &texts));
    } else if (frame.type == MESSAGE_ANSWERED && channel->answered) {
        channel->answered(channel->owner);
    } else if (frame.type == MESSAGE_ENDED) {
        struct channel_end end = protocol_end(&frame.body, &texts);
        channel->events->ended(channel->owner, &end);
    }
    strlist_free(&texts);
}

static void pass_held(void *self)
{
    struct kept_channel *channel = self;
    struct frame frame;
    struct wire rest = wire_of(channel->held.data, channel->held.size);
    while (!channel->is_closed && frame_take(&rest, &frame) &&
           !(channel->paused && is_output(frame.type))) {
        raise_event(channel, frame);
        buffer_consume(&channel->held, channel->held.size - rest.size);
    }
    if (!channel->held.size)
        buffer_free(&channel->held);
}

void kept_channels_take(struct kept_channels *channels, struct frame frame)
{
    struct kept_channel *channel =
        ids_find(&channels->ids, frame.id, offsetof(struct kept_channel, id));
    if (!channel)
        return;
    channel->has_end |= frame.type == MESSAGE_ENDED;
    bool keeps_order =
        is_output(frame.type) || frame.type == MESSAGE_ANSWERED || frame.type == MESSAGE_ENDED;
    if ((keeps_order && channel->held.size) || (is_output(frame.type) && channel->paused))
        frame_add(&channel->held, frame);
    else
        raise_event(channel, frame);
}

static void break_channel(struct kept_channel *channel, bool was_sent, const char *cause)
{
    channel->frames = NULL;
    if (channel->has_end)
        return;
    struct buffer body = {0};
    struct channel_end end = {.sent = was_sent, .link_broken = true, .cause = cause};
    protocol_add_end(&body, &end);
    frame_add(&channel->held, (struct frame){MESSAGE_ENDED, .body = wire_of(body.data, body.size)});
    buffer_free(&body);
    channel->has_end = true;
    timer_set(channel->timer, 0, pass_held);
}

void kept_channels_break(struct kept_channels *channels, const char *cause)
{
    for (struct kept_channel *at = LIST_FIRST(&channels->all); at; at = LIST_NEXT(at, siblings))
        break_channel(at, true, cause);
}

struct channel *kept_channel_open(struct kept_channels *channels, const struct link_type *type,
                                  struct frame_stream *frames, uint32_t id, uint32_t connection_id,
                                  const struct channel_request *request,
                                  const struct channel_events *events, void *owner)
{
    struct kept_channel *channel = alloc_zeroed(1, sizeof *channel);
    *channel = (struct kept_channel){.base.type = type,
                                     .id = id,
                                     .channels = channels,
                                     .frames = frames,
                                     .timer = timer_new(channels->loop, channel),
                                     .events = events,
                                     .owner = owner};
    LIST_INSERT_HEAD(&channels->all, channel, siblings);
    ids_add(&channels->ids, &channel->id);
    if (!frames) {
        break_channel(channel, false, "the keeper has ended");
        return &channel->base;
    }
    struct buffer body = {0};
    wire_add_u32(&body, connection_id);
    wire_add_text(&body, request->command);
    wire_add_u32(&body, request->pty);
    wire_add_u32(&body, request->awaits_input);
    frames_send_built(frames, MESSAGE_OPEN_CHANNEL, id, &body);
    return &channel->base;
}

void kept_channel_write(struct channel *base, const char *data, size_t size)
{
    struct kept_channel *channel = (struct kept_channel *)base;
    for (size_t done = 0; done < size; done += MOST_IN_FRAME) {
        channel->writes++;
        tell_keeper(channel, MESSAGE_WRITE, data + done, least(size - done, MOST_IN_FRAME));
    }
}

void kept_channel_end_input(struct channel *base)
{
    tell_keeper((struct kept_channel *)base, MESSAGE_END_INPUT, NULL, 0);
}

void kept_channel_pause(struct channel *base, bool paused)
{
    struct kept_channel *channel = (struct kept_channel *)base;
    channel->paused = paused;
    if (!paused && channel->held.size)
        timer_set(channel->timer, 0, pass_held);
}

void kept_channel_ping(struct channel *base, void (*answered)(void *owner))
{
    struct kept_channel *channel = (struct kept_channel *)base;
    channel->answered = answered;
    tell_keeper(channel, MESSAGE_PING, NULL, 0);
}

static void release(void *self)
{
    struct kept_channel *channel = self;
    buffer_free(&channel->held);
    free(channel);
}

void kept_channel_close(struct channel *base)
{
    struct kept_channel *channel = (struct kept_channel *)base;
    tell_keeper(channel, MESSAGE_CLOSE_CHANNEL, NULL, 0);
    channel->is_closed = true;
    LIST_REMOVE(channel, siblings);
    ids_remove(&channel->channels->ids, &channel->id);
    timer_free_then(channel->timer, release);
}
