/*
 * The openssh transport's channel messages, mixed with an owner's calls. The input is a series of
 * records: a length byte, then that many bytes of a message; or, from 240 up, one of the calls.
 * It aborts on an event that link.h forbids.
 */
#include "clusrun/transport/openssh/channels.h"

#include <stdlib.h>

enum {
    FIRST_CALL = 240,
    OWNER_COUNT = 3
};

struct owner {
    struct channel *channel;
    bool started;
    bool paused;
    bool exited;
    bool ended;
};

static void require(bool condition)
{
    if (!condition)
        abort();
}

static void close_channel(struct owner *owner)
{
    if (owner->channel)
        channels_close(owner->channel);
    owner->channel = NULL;
}

static void on_started(void *argument)
{
    struct owner *owner = argument;
    require(owner->channel && !owner->started && !owner->ended);
    owner->started = true;
}

static void on_drained(void *argument)
{
    const struct owner *owner = argument;
    require(owner->channel && owner->started && !owner->ended);
}

static void on_data(void *argument, enum stream stream, const char *data, size_t size)
{
    struct owner *owner = argument;
    on_drained(owner);
    require(!owner->paused && size && stream < STREAM_COUNT);
    if (data[size - 1] == '!')
        close_channel(owner);
}

static void on_exited(void *argument, int status, const char *signal)
{
    struct owner *owner = argument;
    on_drained(owner);
    require(!owner->exited && (!signal || !status));
    owner->exited = true;
}

static void on_ended(void *argument, const struct channel_end *end)
{
    struct owner *owner = argument;
    require(owner->channel && !owner->ended && (owner->started ? end->sent : end->cause != NULL));
    owner->ended = true;
}

static void send_message(void *argument, const struct buffer *head, const void *data, size_t size)
{
    (void)argument;
    require(head->size >= 6 && (data || !size));
}

static bool has_room(void *argument)
{
    (void)argument;
    return true;
}

static void wake(void *argument)
{
    (void)argument;
}

static void call(struct channels *channels, struct owner *owners, unsigned code)
{
    static const struct channel_events events = {on_started, on_data, on_drained, on_exited,
                                                 on_ended};
    static const struct channel_request requests[OWNER_COUNT] = {
        {.command = "true"}, {.command = "true", .pty = true}, {.host = "n1", .port = 22}};
    struct owner *owner = &owners[code % OWNER_COUNT];
    unsigned action = code / OWNER_COUNT;
    if (!owner->channel) {
        *owner = (struct owner){0};
        owner->channel = channels_open(channels, NULL, &requests[owner - owners], &events, owner);
    } else if (action == 0) {
        channels_write(owner->channel, "input", 5);
    } else if (action == 1) {
        channels_end_input(owner->channel);
    } else if (action == 2) {
        owner->paused = !owner->paused;
        channels_pause(owner->channel, owner->paused);
    } else if (action == 3) {
        close_channel(owner);
    } else {
        channels_work(channels);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct channels_io io = {send_message, has_room, wake};
    struct strlist environment = {0};
    struct owner owners[OWNER_COUNT] = {0};
    struct channels *channels = channels_new(&io, NULL, 0, &environment);
    for (size_t next = 0; next < size;) {
        size_t length = data[next++];
        if (length >= FIRST_CALL) {
            call(channels, owners, (unsigned)length - FIRST_CALL);
            continue;
        }
        length = length < size - next ? length : size - next;
        if (!channels_receive(channels, wire_of(data + next, length)))
            channels_break(channels, "a bad message");
        next += length;
    }

    channels_break(channels, "the end");
    for (int i = 0; i < OWNER_COUNT; i++) {
        owners[i].paused = false;
        if (owners[i].channel)
            channels_pause(owners[i].channel, false);
        channels_work(channels);
        require(!owners[i].channel || owners[i].ended);
        close_channel(&owners[i]);
    }
    channels_free(channels);
    return 0;
}
