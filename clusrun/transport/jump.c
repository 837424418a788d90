#include "clusrun/transport/jump.h"

#include "clusrun/transport/relay.h"
#include "common/alloc.h"
#include "common/timer.h"

#include <stdlib.h>
#include <sys/queue.h>

enum {
    REDIAL_MS = 1000
};

struct tunnel {
    struct carrier carrier;
    TAILQ_ENTRY(tunnel) siblings;
    struct jump *jump;
    char *host;
    unsigned port;
    struct channel *channel;
    struct relay *relay;
    struct timer *timer;
    const struct carrier_events *events;
    void *owner;
};

enum jump_phase {
    JUMP_CONNECTING,
    JUMP_OPEN,
    JUMP_FAILED,
    JUMP_BROKEN
};

struct jump {
    uv_loop_t *loop;
    char *hops;
    enum jump_phase phase;
    struct connection *connection;
    enum state failed_as;
    char *cause;
    uint64_t failed_at;
    TAILQ_HEAD(, tunnel) tunnels;
    bool released;
};

static void fail_tunnel(struct tunnel *tunnel, struct link_failure failure)
{
    char *cause = alloc_format("jump host %s: %s", tunnel->jump->hops, failure.cause);
    failure.cause = cause;
    tunnel->events->failed(tunnel->owner, &failure);
    free(cause);
}

static void on_started(void *self)
{
    struct tunnel *tunnel = self;
    struct error err;
    int fd = -1;
    tunnel->relay = relay_new(tunnel->jump->loop, tunnel->channel, &fd, &err);
    if (tunnel->relay)
        tunnel->events->ready(tunnel->owner, fd);
    else
        fail_tunnel(tunnel, (struct link_failure){STATE_UNREACHABLE, REMEDY_NONE, err.text});
}

static void on_data(void *self, enum stream stream, const char *data, size_t size)
{
    struct tunnel *tunnel = self;
    if (stream == STREAM_OUT)
        relay_data(tunnel->relay, data, size);
}

static void on_drained(void *self)
{
    struct tunnel *tunnel = self;
    if (tunnel->relay)
        relay_drained(tunnel->relay);
}

static void on_exited(void *self, int status, const char *signal)
{
    (void)self, (void)status, (void)signal;
}

static void on_ended(void *self, const struct channel_end *end)
{
    struct tunnel *tunnel = self;
    if (end->link_broken)
        tunnel->jump->phase = JUMP_BROKEN;
    if (tunnel->relay)
        relay_ended(tunnel->relay);
    else
        fail_tunnel(tunnel, (struct link_failure){
                                STATE_UNREACHABLE, end->link_broken ? REMEDY_RETRY : REMEDY_NONE,
                                end->cause ? end->cause : "it closed the tunnel"});
}

static void begin_tunnel(void *self)
{
    static const struct channel_events events = {on_started, on_data, on_drained, on_exited,
                                                 on_ended};
    struct tunnel *tunnel = self;
    struct jump *jump = tunnel->jump;
    if (jump->phase == JUMP_FAILED) {
        fail_tunnel(tunnel, (struct link_failure){jump->failed_as, REMEDY_NONE, jump->cause});
        return;
    }
    struct link *link = connection_link(jump->connection);
    struct channel_request request = {.host = tunnel->host, .port = tunnel->port};
    tunnel->channel = link->type->open_channel(link, &request, &events, tunnel);
}

static void settle(struct jump *jump, enum jump_phase phase)
{
    jump->phase = phase;
    for (struct tunnel *at = TAILQ_FIRST(&jump->tunnels); at; at = TAILQ_NEXT(at, siblings))
        timer_set(at->timer, 0, begin_tunnel);
}

static void on_opened(void *self)
{
    settle(self, JUMP_OPEN);
}

static void on_failed(void *self, const struct link_failure *failure)
{
    struct jump *jump = self;
    jump->failed_as = failure->state;
    jump->cause = alloc_text(failure->cause);
    jump->failed_at = uv_now(jump->loop);
    settle(jump, JUMP_FAILED);
}

struct jump *jump_new(struct dialer *dialer, const char *hops)
{
    static const struct link_events events = {on_opened, on_failed};
    struct jump *jump = alloc_zeroed(1, sizeof *jump);
    jump->loop = dialer_loop(dialer);
    jump->hops = alloc_text(hops);
    TAILQ_INIT(&jump->tunnels);
    jump->connection = connection_open_jump(dialer, hops, &events, jump);
    return jump;
}

static void free_if_unused(struct jump *jump)
{
    if (!jump->released || !TAILQ_EMPTY(&jump->tunnels))
        return;
    connection_close(jump->connection);
    free(jump->cause);
    free(jump->hops);
    free(jump);
}

void jump_release(struct jump *jump)
{
    if (!jump)
        return;
    jump->released = true;
    free_if_unused(jump);
}

bool jump_is_spent(const struct jump *jump)
{
    return jump->phase == JUMP_BROKEN ||
           (jump->phase == JUMP_FAILED && jump->failed_as == STATE_UNREACHABLE &&
            uv_now(jump->loop) - jump->failed_at >= REDIAL_MS);
}

static void amend(struct carrier *carrier, struct link_failure *failure, struct buffer *cause)
{
    (void)failure;
    const struct jump *jump = ((struct tunnel *)carrier)->jump;
    if (jump->phase == JUMP_CONNECTING)
        buffer_format(cause, "; jump host %s did not answer", jump->hops);
}

static void close_tunnel(struct carrier *carrier)
{
    struct tunnel *tunnel = (struct tunnel *)carrier;
    relay_free(tunnel->relay);
    if (tunnel->channel)
        tunnel->channel->type->close_channel(tunnel->channel);
    TAILQ_REMOVE(&tunnel->jump->tunnels, tunnel, siblings);
    free_if_unused(tunnel->jump);
    free(tunnel->host);
    timer_free_then(tunnel->timer, free);
}

struct carrier *jump_tunnel(struct jump *jump, const char *host, unsigned port,
                            const struct carrier_events *events, void *owner)
{
    struct tunnel *tunnel = alloc_zeroed(1, sizeof *tunnel);
    *tunnel = (struct tunnel){.carrier = {.close = close_tunnel, .amend = amend},
                              .jump = jump,
                              .host = alloc_text(host),
                              .port = port,
                              .timer = timer_new(jump->loop, tunnel),
                              .events = events,
                              .owner = owner};
    TAILQ_INSERT_TAIL(&jump->tunnels, tunnel, siblings);
    if (jump->phase != JUMP_CONNECTING)
        timer_set(tunnel->timer, 0, begin_tunnel);
    return &tunnel->carrier;
}
