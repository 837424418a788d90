#include "clusrun/transport/ssh/jump.h"

#include "clusrun/transport/ssh/buffered_socket.h"
#include "common/alloc.h"
#include "common/table.h"
#include "common/timer.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

enum {
    REDIAL_MS = 1000 /* before a jump host that was unreachable is tried again */
};

struct tunnel {
    struct byte_stream byte_stream;
    TAILQ_ENTRY(tunnel) siblings;
    struct jump *jump;
    char *host;
    unsigned port;
    struct channel *channel;
    struct buffered_socket *socket; /* our end of a socket pair, once the channel has started */
    bool input_ended;
    bool channel_ended;
    struct timer *timer;
    const struct byte_stream_events *events;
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

/* Passes what the login wrote on to the channel. Each side is paused while the other is behind. */
static void relay(void *self)
{
    struct tunnel *tunnel = self;
    struct channel *channel = tunnel->channel_ended ? NULL : tunnel->channel;
    struct buffer *inbox = buffered_socket_inbox(tunnel->socket);
    if (channel && inbox->size) {
        channel->type->write(channel, inbox->data, inbox->size);
        buffered_socket_pause(tunnel->socket, true);
    }
    buffer_free(inbox);
    if (channel && buffered_socket_end(tunnel->socket) && !tunnel->input_ended) {
        tunnel->input_ended = true;
        channel->type->end_input(channel);
    }
    buffered_socket_flush(tunnel->socket);
    if (channel)
        channel->type->pause(channel, buffered_socket_is_full(tunnel->socket));
}

static void on_started(void *self)
{
    struct tunnel *tunnel = self;
    int pair[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) != 0) {
        struct error err;
        error_system(&err, errno, "cannot make a socket");
        fail_tunnel(tunnel, (struct link_failure){STATE_UNREACHABLE, REMEDY_NONE, err.text});
        return;
    }
    tunnel->socket = buffered_socket_new(tunnel->jump->loop, pair[0], relay, tunnel);
    tunnel->events->ready(tunnel->owner, pair[1]);
}

static void on_data(void *self, enum stream stream, const char *data, size_t size)
{
    struct tunnel *tunnel = self;
    if (stream == STREAM_OUT) {
        buffered_socket_queue(tunnel->socket, data, size);
        relay(tunnel);
    }
}

static void on_drained(void *self)
{
    struct tunnel *tunnel = self;
    if (tunnel->socket)
        buffered_socket_pause(tunnel->socket, false);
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
    tunnel->channel_ended = true;
    if (tunnel->socket) {
        buffered_socket_pause(tunnel->socket, false);
        buffered_socket_end_output(tunnel->socket);
    } else {
        fail_tunnel(tunnel, (struct link_failure){
                                STATE_UNREACHABLE, end->link_broken ? REMEDY_RETRY : REMEDY_NONE,
                                end->cause ? end->cause : "it closed the tunnel"});
    }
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

static void end_login(struct jump *jump, enum jump_phase phase)
{
    jump->phase = phase;
    for (struct tunnel *at = TAILQ_FIRST(&jump->tunnels); at; at = TAILQ_NEXT(at, siblings))
        timer_set(at->timer, 0, begin_tunnel);
}

static void on_opened(void *self)
{
    end_login(self, JUMP_OPEN);
}

static void on_failed(void *self, const struct link_failure *failure)
{
    struct jump *jump = self;
    jump->failed_as = failure->state;
    jump->cause = alloc_text(failure->cause);
    jump->failed_at = uv_now(jump->loop);
    end_login(jump, JUMP_FAILED);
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

static void release_jump(void *self)
{
    struct jump *jump = self;
    if (!jump)
        return;
    jump->released = true;
    free_if_unused(jump);
}

void jumps_close(void *state)
{
    table_free(state, release_jump);
}

/* A login that was refused is not repeated: trying again for each node would not help. */
static bool needs_new_login(const struct jump *jump)
{
    return jump->phase == JUMP_BROKEN ||
           (jump->phase == JUMP_FAILED && jump->failed_as == STATE_UNREACHABLE &&
            uv_now(jump->loop) - jump->failed_at >= REDIAL_MS);
}

static void amend(struct byte_stream *byte_stream, struct link_failure *failure,
                  struct buffer *cause)
{
    (void)failure;
    const struct jump *jump = ((struct tunnel *)byte_stream)->jump;
    if (jump->phase == JUMP_CONNECTING)
        buffer_format(cause, "; jump host %s did not answer", jump->hops);
}

static void close_tunnel(struct byte_stream *byte_stream)
{
    struct tunnel *tunnel = (struct tunnel *)byte_stream;
    buffered_socket_close(tunnel->socket);
    if (tunnel->channel)
        tunnel->channel->type->close_channel(tunnel->channel);
    TAILQ_REMOVE(&tunnel->jump->tunnels, tunnel, siblings);
    free_if_unused(tunnel->jump);
    free(tunnel->host);
    timer_free_then(tunnel->timer, free);
}

static struct jump *find_jump(struct dialer *dialer, const char *hops, jump_connect *log_in)
{
    static const struct link_events events = {on_opened, on_failed};
    if (!dialer->state)
        dialer->state = table_new();
    void **slot = table_slot(dialer->state, hops, strlen(hops));
    if (*slot && !needs_new_login(*slot))
        return *slot;
    release_jump(*slot);
    struct jump *jump = *slot = alloc_zeroed(1, sizeof *jump);
    jump->loop = dialer->loop;
    jump->hops = alloc_text(hops);
    TAILQ_INIT(&jump->tunnels);
    jump->connection = log_in(dialer, hops, &events, jump);
    return jump;
}

struct byte_stream *jump_tunnel(struct dialer *dialer, const struct ssh_host *host,
                                jump_connect *log_in, const struct byte_stream_events *events,
                                void *owner)
{
    struct jump *jump = find_jump(dialer, host->proxy_jump, log_in);
    struct tunnel *tunnel = alloc_zeroed(1, sizeof *tunnel);
    *tunnel = (struct tunnel){.byte_stream = {.close = close_tunnel, .amend = amend},
                              .jump = jump,
                              .host = alloc_text(host->hostname),
                              .port = host->port,
                              .timer = timer_new(jump->loop, tunnel),
                              .events = events,
                              .owner = owner};
    TAILQ_INSERT_TAIL(&jump->tunnels, tunnel, siblings);
    if (jump->phase != JUMP_CONNECTING)
        timer_set(tunnel->timer, 0, begin_tunnel);
    return &tunnel->byte_stream;
}
