#include "clusrun/transport/openssh/control.h"

#include "common/alloc.h"
#include "common/number.h"
#include "common/queue.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum {
    MUX_MSG_HELLO = 1,
    MUX_VERSION = 4,
    PACKET_LIMIT = 512 * 1024, /* twice what ssh accepts from a server */
    READ_SIZE = 120 * 1024,
    PASSED_LIMIT = 3
};

struct control {
    const struct control_events *events;
    void *owner;
    int fd;
    uv_poll_t poll;
    int watched; /* the events that `poll` waits for */
    struct buffer input;
    struct queue output;
    int passed[PASSED_LIMIT];
    size_t passed_count;
    size_t passed_done;
    bool greeted;
    bool finished; /* ended or closed: no more events */
};

static void on_ready(uv_poll_t *poll, int status, int events);

static void watch(struct control *control)
{
    bool has_output = control->output.size || control->passed_done < control->passed_count;
    int wanted = control->finished ? 0 : UV_READABLE | (has_output ? UV_WRITABLE : 0);
    if (wanted != control->watched)
        MUST(uv_poll_start(&control->poll, wanted, on_ready));
    control->watched = wanted;
}

static void end(struct control *control)
{
    control->finished = true;
    watch(control);
    control->events->ended(control->owner);
}

static bool send_descriptor(int socket, int fd)
{
    union {
        struct cmsghdr header;
        char bytes[CMSG_SPACE(sizeof fd)];
    } extra = {.bytes = {0}};
    char byte = 0;
    struct msghdr message = {.msg_iov = &(struct iovec){&byte, 1},
                             .msg_iovlen = 1,
                             .msg_control = extra.bytes,
                             .msg_controllen = sizeof extra.bytes};
    extra.header.cmsg_len = CMSG_LEN(sizeof fd);
    extra.header.cmsg_level = SOL_SOCKET;
    extra.header.cmsg_type = SCM_RIGHTS;
    memcpy(CMSG_DATA(&extra.header), &fd, sizeof fd);
    return sendmsg(socket, &message, MSG_NOSIGNAL) == 1;
}

/* Returns false, with errno, when something is left. */
static bool flush(struct control *control)
{
    while (control->output.size) {
        size_t size = 0;
        const char *data = queue_front(&control->output, &size);
        ssize_t sent = send(control->fd, data, size, MSG_NOSIGNAL);
        if (sent < 0)
            return false;
        queue_consume(&control->output, (size_t)sent);
    }
    for (; control->passed_done < control->passed_count; control->passed_done++) {
        if (!send_descriptor(control->fd, control->passed[control->passed_done]))
            return false;
        close(control->passed[control->passed_done]);
    }
    return true;
}

static void drop_output(struct control *control)
{
    queue_clear(&control->output);
    while (control->passed_done < control->passed_count)
        close(control->passed[control->passed_done++]);
}

static void write_some(struct control *control)
{
    if (flush(control)) {
        if (control->events->drained)
            control->events->drained(control->owner);
    } else if (errno != EAGAIN && errno != EINTR) {
        /* The end is left for reading to find, after all that the master did send. */
        drop_output(control);
        (void)shutdown(control->fd, SHUT_RDWR);
    }
}

static void take_packet(struct control *control, struct wire packet)
{
    if (control->greeted) {
        control->events->packet(control->owner, packet);
        return;
    }
    uint32_t type = wire_u32(&packet);
    control->greeted = type == MUX_MSG_HELLO && wire_u32(&packet) == MUX_VERSION;
    if (!control->greeted)
        end(control);
}

static void read_some(struct control *control)
{
    struct buffer *input = &control->input;
    ssize_t got = recv(control->fd, buffer_reserve(input, READ_SIZE), READ_SIZE, 0);
    if (got <= 0) {
        if (got == 0 || (errno != EAGAIN && errno != EINTR))
            end(control);
        return;
    }
    buffer_commit(input, (size_t)got);
    while (!control->finished) {
        struct wire rest = wire_of(input->data, input->size);
        struct wire packet = wire_string(&rest);
        if (rest.failed) {
            if (input->size > PACKET_LIMIT)
                end(control);
            else if (!input->size)
                buffer_free(input);
            return;
        }
        take_packet(control, packet);
        buffer_consume(input, input->size - rest.size);
    }
}

static void on_ready(uv_poll_t *poll, int status, int events)
{
    struct control *control = poll->data;
    if (status < 0)
        control->watched = 0; /* libuv has stopped watching, but there may be more to read */
    if (status < 0 || events & UV_READABLE)
        read_some(control);
    if (!control->finished && events & UV_WRITABLE)
        write_some(control);
    watch(control);
}

static bool connect_to(int fd, const char *path, struct error *err)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    struct ucred peer;
    socklen_t size = sizeof peer;
    if (strlen(path) >= sizeof address.sun_path)
        return error_system(err, ENAMETOOLONG, "cannot connect to ssh's control socket");
    memcpy(address.sun_path, path, strlen(path) + 1);
    if (fd < 0 || connect(fd, (struct sockaddr *)&address, sizeof address) != 0 ||
        getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0)
        return error_system(err, errno, "cannot connect to ssh's control socket");
    if (peer.uid != 0 && peer.uid != geteuid())
        return error_set(err, "ssh's control socket belongs to another user");
    return true;
}

struct control *control_connect(uv_loop_t *loop, const char *path,
                                const struct control_events *events, void *owner, struct error *err)
{
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (!connect_to(fd, path, err)) {
        if (fd >= 0)
            close(fd);
        return NULL;
    }
    struct control *control = alloc_zeroed(1, sizeof *control);
    *control = (struct control){.events = events, .owner = owner, .fd = fd};
    MUST(uv_poll_init(loop, &control->poll, fd));
    control->poll.data = control;
    control_request(control, MUX_MSG_HELLO, MUX_VERSION);
    return control;
}

/* Returns the bytes that the socket took. An error is left for write_some to meet again. */
static size_t send_at_once(const struct control *control, struct iovec *parts, size_t count)
{
    if (control->finished || control->output.size || control->passed_done < control->passed_count)
        return 0;
    ssize_t sent =
        sendmsg(control->fd, &(struct msghdr){.msg_iov = parts, .msg_iovlen = count}, MSG_NOSIGNAL);
    return sent > 0 ? (size_t)sent : 0;
}

void control_send(struct control *control, const struct buffer *head, const void *data, size_t size)
{
    uint32_t length = htonl((uint32_t)(head->size + size));
    struct iovec parts[] = {
        {&length, sizeof length}, {head->data, head->size}, {(void *)data, size}};
    /* Data is not copied if the socket has room. Small messages wait, and leave together. */
    size_t sent = size ? send_at_once(control, parts, COUNT_OF(parts)) : 0;
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        size_t gone = least(sent, parts[i].iov_len);
        if (gone < parts[i].iov_len)
            queue_add(&control->output, (char *)parts[i].iov_base + gone, parts[i].iov_len - gone);
        sent -= gone;
    }
    watch(control);
}

void control_request(struct control *control, uint32_t type, uint32_t number)
{
    struct buffer head = {0};
    wire_add_u32(&head, type);
    wire_add_u32(&head, number);
    control_send(control, &head, NULL, 0);
    buffer_free(&head);
}

bool control_pass(struct control *control, const int *fds, size_t count, struct error *err)
{
    for (size_t i = 0; i < count && control->passed_count < PASSED_LIMIT; i++) {
        int copy = fcntl(fds[i], F_DUPFD_CLOEXEC, 0);
        if (copy < 0)
            return error_system(err, errno, "cannot pass a descriptor to ssh");
        control->passed[control->passed_count++] = copy;
    }
    watch(control);
    return true;
}

size_t control_backlog(const struct control *control)
{
    return control->output.size;
}

static void free_control(uv_handle_t *handle)
{
    struct control *control = handle->data;
    buffer_free(&control->input);
    free(control);
}

void control_close(struct control *control)
{
    if (!control)
        return;
    control->finished = true;
    control->watched = 0;
    drop_output(control);
    uv_close((uv_handle_t *)&control->poll, free_control);
    close(control->fd);
}
