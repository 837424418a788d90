#include "clusrun/transport/kept/frames.h"

#include "common/alloc.h"
#include "common/queue.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    READ_SIZE = 256 << 10,
    FRAME_LIMIT = 64 << 20
};

struct frame_stream {
    uv_poll_t poll;
    uv_prepare_t before_sleep;
    int open_handles;
    int fd;
    int watched;
    struct buffer input;
    struct queue output;
    bool is_finished; /* ended or closed: no more events */
    const struct frames_events *events;
    void *owner;
};

void frame_add(struct buffer *out, struct frame frame)
{
    wire_add_u32(out, frame.type);
    wire_add_u32(out, frame.id);
    wire_add_string(out, frame.body.data, frame.body.size);
}

bool frame_take(struct wire *bytes, struct frame *frame)
{
    struct wire rest = *bytes;
    frame->type = (enum message)wire_u32(&rest);
    frame->id = wire_u32(&rest);
    frame->body = wire_string(&rest);
    if (!rest.failed)
        *bytes = rest;
    return !rest.failed;
}

static void on_poll(uv_poll_t *poll, int status, int events);

static void watch(struct frame_stream *frames)
{
    int wanted = frames->is_finished ? 0 : UV_READABLE | (frames->output.size ? UV_WRITABLE : 0);
    if (wanted != frames->watched)
        MUST(uv_poll_start(&frames->poll, wanted, on_poll));
    frames->watched = wanted;
}

/* A peer that has gone is left for reading to find, after all that it did send. */
static void flush(struct frame_stream *frames)
{
    while (frames->output.size) {
        size_t size = 0;
        const char *data = queue_front(&frames->output, &size);
        ssize_t sent = send(frames->fd, data, size, MSG_DONTWAIT | MSG_NOSIGNAL);
        if (sent < 0 && (errno == EAGAIN || errno == EINTR))
            return;
        if (sent < 0) {
            queue_clear(&frames->output);
            (void)shutdown(frames->fd, SHUT_RDWR);
            return;
        }
        queue_consume(&frames->output, (size_t)sent);
    }
}

static void before_sleep(uv_prepare_t *handle)
{
    struct frame_stream *frames = handle->data;
    MUST(uv_prepare_stop(handle));
    flush(frames);
    watch(frames);
}

/* Room for one read. A buffer that grew by itself would leave its bytes behind unwiped. */
static char *make_room(struct buffer *input)
{
    if (input->capacity <= 2 * input->size + READ_SIZE) {
        struct buffer larger = {0};
        (void)buffer_reserve(&larger, 4 * input->size + READ_SIZE + 1);
        buffer_add(&larger, buffer_text(input), input->size);
        if (input->size)
            explicit_bzero(input->data, input->size);
        buffer_free(input);
        *input = larger;
    }
    return buffer_reserve(input, READ_SIZE);
}

static void receive(struct frame_stream *frames)
{
    struct buffer *input = &frames->input;
    ssize_t got = recv(frames->fd, make_room(input), READ_SIZE, MSG_DONTWAIT);
    if (got < 0 && (errno == EAGAIN || errno == EINTR))
        return;
    if (got <= 0 || input->size > FRAME_LIMIT) {
        frames->is_finished = true;
        watch(frames);
        frames->events->ended(frames->owner);
        return;
    }
    buffer_commit(input, (size_t)got);
    struct wire rest = wire_of(input->data, input->size);
    for (struct frame frame; !frames->is_finished && frame_take(&rest, &frame);)
        frames->events->frame(frames->owner, frame);
    explicit_bzero(input->data, input->size - rest.size);
    buffer_consume(input, input->size - rest.size);
}

static void on_poll(uv_poll_t *poll, int status, int events)
{
    struct frame_stream *frames = poll->data;
    if (status < 0)
        frames->watched = 0; /* libuv has stopped watching, but there may be more to read */
    if (status < 0 || events & UV_READABLE)
        receive(frames);
    flush(frames);
    watch(frames);
}

struct frame_stream *frames_new(uv_loop_t *loop, int fd, const struct frames_events *events,
                                void *owner)
{
    struct frame_stream *frames = alloc_zeroed(1, sizeof *frames);
    *frames = (struct frame_stream){.open_handles = 2, .fd = fd, .events = events, .owner = owner};
    MUST(uv_poll_init(loop, &frames->poll, fd));
    MUST(uv_prepare_init(loop, &frames->before_sleep));
    frames->poll.data = frames->before_sleep.data = frames;
    watch(frames);
    return frames;
}

static void on_closed(uv_handle_t *handle)
{
    struct frame_stream *frames = handle->data;
    if (--frames->open_handles)
        return;
    buffer_wipe(&frames->input);
    free(frames);
}

void frames_close(struct frame_stream *frames)
{
    if (!frames)
        return;
    flush(frames);
    queue_clear(&frames->output);
    frames->is_finished = true;
    frames->watched = 0;
    uv_close((uv_handle_t *)&frames->poll, on_closed);
    uv_close((uv_handle_t *)&frames->before_sleep, on_closed);
    close(frames->fd);
}

void frames_send(struct frame_stream *frames, enum message type, uint32_t id, const void *body,
                 size_t size)
{
    const uint32_t head[] = {htonl(type), htonl(id), htonl((uint32_t)size)};
    queue_add(&frames->output, head, sizeof head);
    queue_add(&frames->output, body, size);
    MUST(uv_prepare_start(&frames->before_sleep, before_sleep));
}

void frames_send_built(struct frame_stream *frames, enum message type, uint32_t id,
                       struct buffer *body)
{
    frames_send(frames, type, id, body->data, body->size);
    buffer_wipe(body);
}

size_t frames_backlog(const struct frame_stream *frames)
{
    return frames->output.size;
}
