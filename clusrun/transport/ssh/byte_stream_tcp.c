#include "clusrun/transport/ssh/byte_stream.h"

#include "common/alloc.h"
#include "common/error.h"
#include "common/timer.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <unistd.h>

struct tcp {
    struct byte_stream byte_stream;
    uv_loop_t *loop;
    const struct addrinfo *next;
    uint64_t timeout; /* for each address but the last, which has what the owner allows */
    int fd;
    int refusal;
    uv_poll_t *poll;
    struct timer *timer;
    const struct byte_stream_events *events;
    void *owner;
};

static void free_handle(uv_handle_t *handle)
{
    free(handle);
}

static int take_socket(struct tcp *tcp)
{
    if (tcp->poll)
        uv_close((uv_handle_t *)tcp->poll, free_handle);
    tcp->poll = NULL;
    timer_clear(tcp->timer);
    int fd = tcp->fd;
    tcp->fd = -1;
    return fd;
}

static void drop_socket(struct tcp *tcp)
{
    int fd = take_socket(tcp);
    if (fd >= 0)
        close(fd);
}

static void try_next(void *self);

static void on_writable(uv_poll_t *poll, int status, int events)
{
    (void)events;
    struct tcp *tcp = poll->data;
    socklen_t size = sizeof tcp->refusal;
    if (getsockopt(tcp->fd, SOL_SOCKET, SO_ERROR, &tcp->refusal, &size) != 0)
        tcp->refusal = errno;
    if (!tcp->refusal)
        tcp->refusal = -status;
    if (tcp->refusal)
        try_next(tcp);
    else
        tcp->events->ready(tcp->owner, take_socket(tcp));
}

static bool begin(struct tcp *tcp, const struct addrinfo *address)
{
    tcp->fd = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (tcp->fd < 0 ||
        (connect(tcp->fd, address->ai_addr, address->ai_addrlen) != 0 && errno != EINPROGRESS)) {
        tcp->refusal = errno;
        return false;
    }
    (void)setsockopt(tcp->fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    tcp->poll = alloc_zeroed(1, sizeof *tcp->poll);
    MUST(uv_poll_init(tcp->loop, tcp->poll, tcp->fd));
    tcp->poll->data = tcp;
    MUST(uv_poll_start(tcp->poll, UV_WRITABLE, on_writable));
    return true;
}

static void try_next(void *self)
{
    struct tcp *tcp = self;
    for (drop_socket(tcp); tcp->next; drop_socket(tcp)) {
        const struct addrinfo *address = tcp->next;
        tcp->next = address->ai_next;
        if (begin(tcp, address)) {
            if (tcp->next)
                timer_set(tcp->timer, tcp->timeout, try_next);
            return;
        }
    }
    struct error err;
    error_system(&err, tcp->refusal, "cannot connect");
    /* A reset follows an accept, so it is a drop before the greeting that we have seen early. */
    enum remedy remedy = tcp->refusal == ECONNRESET ? REMEDY_RETRY : REMEDY_NONE;
    tcp->events->failed(tcp->owner, &(struct link_failure){STATE_UNREACHABLE, remedy, err.text});
}

static void close_tcp(struct byte_stream *byte_stream)
{
    struct tcp *tcp = (struct tcp *)byte_stream;
    drop_socket(tcp);
    timer_free_then(tcp->timer, free);
}

struct byte_stream *byte_stream_tcp(uv_loop_t *loop, const struct addrinfo *addresses,
                                    uint64_t timeout, const struct byte_stream_events *events,
                                    void *owner)
{
    size_t count = 1;
    for (const struct addrinfo *other = addresses->ai_next; other; other = other->ai_next)
        count++;
    struct tcp *tcp = alloc_zeroed(1, sizeof *tcp);
    *tcp = (struct tcp){.byte_stream.close = close_tcp,
                        .loop = loop,
                        .next = addresses,
                        .timeout = timeout / count,
                        .fd = -1,
                        .timer = timer_new(loop, tcp),
                        .events = events,
                        .owner = owner};
    timer_set(tcp->timer, 0, try_next);
    return &tcp->byte_stream;
}
