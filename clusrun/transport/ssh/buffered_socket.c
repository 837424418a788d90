#include "clusrun/transport/ssh/buffered_socket.h"

#include "common/alloc.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    READ_SIZE = 128 * 1024,
    FULL = 64 * 1024
};

struct buffered_socket {
    uv_poll_t poll;
    int fd;
    int watched;
    struct buffer inbox;
    struct buffer outbox;
    const char *end;
    uint64_t last_heard;
    bool owes_ack; /* nothing has been sent since the last read */
    bool was_reset;
    bool paused;
    bool output_ends;
    void (*activity)(void *owner);
    void *owner;
};

static void on_poll(uv_poll_t *poll, int status, int events);

static void watch(struct buffered_socket *socket)
{
    int wanted =
        (socket->paused || socket->end ? 0 : UV_READABLE) | (socket->outbox.size ? UV_WRITABLE : 0);
    if (wanted != socket->watched)
        MUST(uv_poll_start(&socket->poll, wanted, on_poll));
    socket->watched = wanted;
}

static void receive(struct buffered_socket *socket)
{
    /* On the stack, so that thousands of idle connections hold no room for reading. */
    char chunk[READ_SIZE];
    ssize_t got = recv(socket->fd, chunk, sizeof chunk, MSG_DONTWAIT);
    if (got > 0) {
        buffer_add(&socket->inbox, chunk, (size_t)got);
        socket->last_heard = uv_now(socket->poll.loop);
        socket->owes_ack = true;
    } else if (got == 0 || errno == ECONNRESET) {
        socket->end = "the node closed the connection";
        socket->was_reset = got < 0;
    } else if (errno != EAGAIN && errno != EINTR) {
        socket->end = uv_strerror(-errno);
        socket->was_reset = true;
    }
}

static void on_poll(uv_poll_t *poll, int status, int events)
{
    struct buffered_socket *socket = poll->data;
    /* libuv stops watching at an error, though data that came before it can still be read. */
    if (status < 0)
        socket->watched = 0;
    if (!socket->paused && !socket->end && (status < 0 || events & UV_READABLE))
        receive(socket);
    buffered_socket_flush(socket);
    socket->activity(socket->owner);
    /* sshd's small writes wait for our ACK. Unless a reply has carried it, Linux delays it 40 ms.
     */
    if (socket->owes_ack && !uv_is_closing((uv_handle_t *)poll))
        (void)setsockopt(socket->fd, IPPROTO_TCP, TCP_QUICKACK, &(int){1}, sizeof(int));
    socket->owes_ack = false;
}

struct buffered_socket *buffered_socket_new(uv_loop_t *loop, int fd, void (*activity)(void *owner),
                                            void *owner)
{
    struct buffered_socket *socket = alloc_zeroed(1, sizeof *socket);
    MUST(uv_poll_init(loop, &socket->poll, fd));
    socket->poll.data = socket;
    socket->fd = fd;
    socket->last_heard = uv_now(loop);
    socket->activity = activity;
    socket->owner = owner;
    watch(socket);
    return socket;
}

static void on_closed(uv_handle_t *handle)
{
    struct buffered_socket *socket = handle->data;
    buffer_free(&socket->inbox);
    buffer_free(&socket->outbox);
    free(socket);
}

void buffered_socket_close(struct buffered_socket *socket)
{
    if (!socket)
        return;
    uv_close((uv_handle_t *)&socket->poll, on_closed);
    close(socket->fd);
}

struct buffer *buffered_socket_inbox(struct buffered_socket *socket)
{
    return &socket->inbox;
}

void buffered_socket_pause(struct buffered_socket *socket, bool paused)
{
    socket->paused = paused;
    watch(socket);
}

const char *buffered_socket_end(const struct buffered_socket *socket)
{
    return socket->end;
}

bool buffered_socket_was_reset(const struct buffered_socket *socket)
{
    return socket->was_reset;
}

uint64_t buffered_socket_last_heard(const struct buffered_socket *socket)
{
    return socket->last_heard;
}

void buffered_socket_queue(struct buffered_socket *socket, const void *data, size_t size)
{
    buffer_add(&socket->outbox, data, size);
}

void buffered_socket_flush(struct buffered_socket *socket)
{
    struct buffer *outbox = &socket->outbox;
    if (outbox->size) {
        ssize_t sent = send(socket->fd, outbox->data, outbox->size, MSG_DONTWAIT | MSG_NOSIGNAL);
        if (sent > 0) {
            buffer_consume(outbox, (size_t)sent);
            socket->owes_ack = false;
        }
        /* A broken socket shows on the reading side too, after the last of its data. */
        if (!outbox->size || (sent < 0 && errno != EAGAIN && errno != EINTR))
            buffer_free(outbox);
    }
    if (!outbox->size && socket->output_ends) {
        socket->output_ends = false;
        (void)shutdown(socket->fd, SHUT_WR);
    }
    watch(socket);
}

bool buffered_socket_is_full(const struct buffered_socket *socket)
{
    return socket->outbox.size >= FULL;
}

void buffered_socket_end_output(struct buffered_socket *socket)
{
    socket->output_ends = true;
    buffered_socket_flush(socket);
}
