#include "clusrun/transport/ssh/buffered_socket.h"

#include "common/alloc.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    READ_SIZE = 128 * 1024,
    FULL = 64 * 1024
};

struct conduit {
    uv_poll_t poll;
    int fd;
    int watched;
    struct buffer inbox;
    struct buffer outbox;
    const char *end;
    uint64_t last_heard;
    bool was_reset;
    bool paused;
    bool output_ends;
    void (*activity)(void *owner);
    void *owner;
};

static void on_poll(uv_poll_t *poll, int status, int events);

static void watch(struct conduit *conduit)
{
    int wanted = (conduit->paused || conduit->end ? 0 : UV_READABLE) |
                 (conduit->outbox.size ? UV_WRITABLE : 0);
    if (wanted != conduit->watched)
        MUST(uv_poll_start(&conduit->poll, wanted, on_poll));
    conduit->watched = wanted;
}

static void receive(struct conduit *conduit)
{
    /* On the stack, so that thousands of idle connections hold no room for reading. */
    char chunk[READ_SIZE];
    ssize_t got = recv(conduit->fd, chunk, sizeof chunk, MSG_DONTWAIT);
    if (got > 0) {
        buffer_add(&conduit->inbox, chunk, (size_t)got);
        conduit->last_heard = uv_now(conduit->poll.loop);
        /* sshd's small writes wait for our ACK, which Linux delays by 40 ms unless told each time.
         */
        (void)setsockopt(conduit->fd, IPPROTO_TCP, TCP_QUICKACK, &(int){1}, sizeof(int));
    } else if (got == 0 || errno == ECONNRESET) {
        conduit->end = "the node closed the connection";
        conduit->was_reset = got < 0;
    } else if (errno != EAGAIN && errno != EINTR) {
        conduit->end = uv_strerror(-errno);
        conduit->was_reset = true;
    }
}

static void on_poll(uv_poll_t *poll, int status, int events)
{
    struct conduit *conduit = poll->data;
    /* libuv stops watching at an error, though data that came before it can still be read. */
    if (status < 0)
        conduit->watched = 0;
    if (!conduit->paused && !conduit->end && (status < 0 || events & UV_READABLE))
        receive(conduit);
    conduit_flush(conduit);
    conduit->activity(conduit->owner);
}

struct conduit *conduit_new(uv_loop_t *loop, int fd, void (*activity)(void *owner), void *owner)
{
    struct conduit *conduit = alloc_zeroed(1, sizeof *conduit);
    MUST(uv_poll_init(loop, &conduit->poll, fd));
    conduit->poll.data = conduit;
    conduit->fd = fd;
    conduit->last_heard = uv_now(loop);
    conduit->activity = activity;
    conduit->owner = owner;
    watch(conduit);
    return conduit;
}

static void on_closed(uv_handle_t *handle)
{
    struct conduit *conduit = handle->data;
    buffer_free(&conduit->inbox);
    buffer_free(&conduit->outbox);
    free(conduit);
}

void conduit_close(struct conduit *conduit)
{
    if (!conduit)
        return;
    uv_close((uv_handle_t *)&conduit->poll, on_closed);
    close(conduit->fd);
}

struct buffer *conduit_inbox(struct conduit *conduit)
{
    return &conduit->inbox;
}

void conduit_pause(struct conduit *conduit, bool paused)
{
    conduit->paused = paused;
    watch(conduit);
}

const char *conduit_end(const struct conduit *conduit)
{
    return conduit->end;
}

bool conduit_was_reset(const struct conduit *conduit)
{
    return conduit->was_reset;
}

uint64_t conduit_last_heard(const struct conduit *conduit)
{
    return conduit->last_heard;
}

void conduit_queue(struct conduit *conduit, const void *data, size_t size)
{
    buffer_add(&conduit->outbox, data, size);
}

void conduit_flush(struct conduit *conduit)
{
    struct buffer *outbox = &conduit->outbox;
    if (outbox->size) {
        ssize_t sent = send(conduit->fd, outbox->data, outbox->size, MSG_DONTWAIT | MSG_NOSIGNAL);
        if (sent > 0)
            buffer_consume(outbox, (size_t)sent);
        /* A broken socket shows on the reading side too, after the last of its data. */
        if (!outbox->size || (sent < 0 && errno != EAGAIN && errno != EINTR))
            buffer_free(outbox);
    }
    if (!outbox->size && conduit->output_ends) {
        conduit->output_ends = false;
        (void)shutdown(conduit->fd, SHUT_WR);
    }
    watch(conduit);
}

bool conduit_is_full(const struct conduit *conduit)
{
    return conduit->outbox.size >= FULL;
}

void conduit_end_output(struct conduit *conduit)
{
    conduit->output_ends = true;
    conduit_flush(conduit);
}
