#include "clusrun/transport/relay.h"

#include "clusrun/transport/conduit.h"
#include "common/alloc.h"

#include <errno.h>
#include <stdlib.h>

struct relay {
    struct conduit *conduit;
    struct channel *channel; /* NULL once it has ended */
    bool input_ended;
};

static void on_activity(void *self)
{
    struct relay *relay = self;
    struct channel *channel = relay->channel;
    struct buffer *inbox = conduit_inbox(relay->conduit);
    if (channel && inbox->size) {
        channel->type->write(channel, inbox->data, inbox->size);
        conduit_pause(relay->conduit, true);
    }
    buffer_free(inbox);
    if (channel && conduit_end(relay->conduit) && !relay->input_ended) {
        relay->input_ended = true;
        channel->type->end_input(channel);
    }
    conduit_flush(relay->conduit);
    if (channel)
        channel->type->pause(channel, conduit_is_full(relay->conduit));
}

struct relay *relay_new(uv_loop_t *loop, struct channel *channel, int *fd, struct error *err)
{
    int pair[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) != 0) {
        error_system(err, errno, "cannot make a socket");
        return NULL;
    }
    struct relay *relay = alloc_zeroed(1, sizeof *relay);
    relay->conduit = conduit_new(loop, pair[0], on_activity, relay);
    relay->channel = channel;
    *fd = pair[1];
    return relay;
}

void relay_free(struct relay *relay)
{
    if (!relay)
        return;
    conduit_close(relay->conduit);
    free(relay);
}

void relay_data(struct relay *relay, const char *data, size_t size)
{
    conduit_queue(relay->conduit, data, size);
    on_activity(relay);
}

void relay_drained(struct relay *relay)
{
    conduit_pause(relay->conduit, false);
}

void relay_ended(struct relay *relay)
{
    relay->channel = NULL;
    conduit_pause(relay->conduit, false);
    conduit_end_output(relay->conduit);
}
