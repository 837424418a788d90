#include "clusrun/transport/pipes.h"

#include "common/alloc.h"
#include "common/queue.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

enum {
    END_COUNT = 3,
    READ_SIZE = 65536,
    TERMINAL_ROWS = 24,
    TERMINAL_COLUMNS = 80
};

struct end {
    int fd; /* -1 when closed */
    uv_poll_t poll;
};

struct pipes {
    uv_loop_t *loop;
    const struct pipes_events *events;
    void *owner;
    struct end ends[END_COUNT]; /* indexed by the command's descriptor */
    unsigned handle_count;
    struct queue input;
    bool input_ended;
    bool started;
    bool paused;
    bool closed;
};

struct pipes *pipes_new(uv_loop_t *loop, const struct pipes_events *events, void *owner)
{
    struct pipes *pipes = alloc_zeroed(1, sizeof *pipes);
    *pipes = (struct pipes){.loop = loop, .events = events, .owner = owner};
    for (int i = 0; i < END_COUNT; i++)
        pipes->ends[i].fd = -1;
    return pipes;
}

static void adopt(struct pipes *pipes, int index, int fd)
{
    struct end *end = &pipes->ends[index];
    end->fd = fd;
    MUST(uv_poll_init(pipes->loop, &end->poll, fd));
    end->poll.data = pipes;
    pipes->handle_count++;
}

void pipes_close_ends(const int theirs[3])
{
    for (int i = 0; i < END_COUNT; i++)
        if (theirs[i] >= 0 && (i == 0 || theirs[i] != theirs[0]))
            close(theirs[i]);
}

static bool give_up(int theirs[3], const char *what, struct error *err)
{
    error_system(err, errno, "cannot open %s for the command", what);
    pipes_close_ends(theirs);
    theirs[0] = theirs[1] = theirs[2] = -1;
    return false;
}

static bool open_pipes_from(int first, struct pipes *pipes, int theirs[3], struct error *err)
{
    for (int i = first; i < END_COUNT; i++) {
        int pair[2];
        if (pipe2(pair, O_CLOEXEC) != 0)
            return give_up(theirs, "a pipe", err);
        adopt(pipes, i, pair[i == STDIN_FILENO]);
        theirs[i] = pair[i != STDIN_FILENO];
    }
    return true;
}

bool pipes_open(struct pipes *pipes, int theirs[3], struct error *err)
{
    theirs[0] = theirs[1] = theirs[2] = -1;
    return open_pipes_from(STDIN_FILENO, pipes, theirs, err);
}

static bool make_plain(int terminal)
{
    struct winsize size = {.ws_row = TERMINAL_ROWS, .ws_col = TERMINAL_COLUMNS};
    struct termios modes;
    if (tcgetattr(terminal, &modes) != 0)
        return false;
    modes.c_lflag &= ~(tcflag_t)ECHO;
    modes.c_oflag &= ~(tcflag_t)OPOST;
    return tcsetattr(terminal, TCSANOW, &modes) == 0 && ioctl(terminal, TIOCSWINSZ, &size) == 0;
}

/* Returns the slave, or -1. `*master` is the caller's to close in either case, unless it is -1. */
static int open_terminal(int *master)
{
    const int flags = O_RDWR | O_NOCTTY | O_CLOEXEC;
    char name[64];
    *master = posix_openpt(flags);
    if (*master < 0 || unlockpt(*master) != 0 || !make_plain(*master) ||
        ptsname_r(*master, name, sizeof name) != 0)
        return -1;
    return open(name, flags);
}

bool pipes_open_terminal(struct pipes *pipes, int theirs[3], struct error *err)
{
    int master = -1;
    theirs[0] = theirs[1] = theirs[2] = open_terminal(&master);
    int copy = theirs[0] < 0 ? -1 : fcntl(master, F_DUPFD_CLOEXEC, 0);
    bool opened = copy >= 0 || give_up(theirs, "a terminal", err);
    if (master >= 0)
        adopt(pipes, STDOUT_FILENO, master);
    if (opened)
        adopt(pipes, STDIN_FILENO, copy);
    return opened;
}

/* The terminal is used backwards: what is written to a slave reaches the master unchanged. */
bool pipes_open_with_modes(struct pipes *pipes, int theirs[3], struct error *err)
{
    theirs[1] = theirs[2] = -1;
    int slave = open_terminal(&theirs[0]);
    if (slave < 0)
        return give_up(theirs, "a terminal", err);
    adopt(pipes, STDIN_FILENO, slave);
    return open_pipes_from(STDOUT_FILENO, pipes, theirs, err);
}

static void on_closed(uv_handle_t *handle)
{
    struct pipes *pipes = handle->data;
    if (--pipes->handle_count == 0 && pipes->closed)
        free(pipes);
}

static void close_end(struct end *end)
{
    if (end->fd >= 0) {
        uv_close((uv_handle_t *)&end->poll, on_closed);
        close(end->fd);
        end->fd = -1;
    }
}

static void on_writable(uv_poll_t *poll, int status, int events)
{
    (void)events;
    struct pipes *pipes = poll->data;
    struct end *end = &pipes->ends[STDIN_FILENO];
    while (status == 0 && pipes->input.size) {
        size_t size = 0;
        const char *data = queue_front(&pipes->input, &size);
        ssize_t written = write(end->fd, data, size);
        if (written >= 0)
            queue_consume(&pipes->input, (size_t)written);
        else if (errno == EAGAIN || errno == EINTR)
            return;
        else
            status = -errno;
    }
    if (status < 0 || pipes->input_ended) {
        queue_clear(&pipes->input);
        close_end(end);
    } else {
        MUST(uv_poll_stop(poll));
        pipes->events->drained(pipes->owner);
    }
}

static void on_readable(uv_poll_t *poll, int status, int events)
{
    (void)events;
    struct pipes *pipes = poll->data;
    bool is_stdout = poll == &pipes->ends[STDOUT_FILENO].poll;
    struct end *end = &pipes->ends[is_stdout ? STDOUT_FILENO : STDERR_FILENO];
    char data[READ_SIZE];
    ssize_t size = read(end->fd, data, sizeof data);
    if (size == 0 || (size < 0 && errno != EAGAIN && errno != EINTR)) {
        close_end(end);
        if (pipes->ends[STDOUT_FILENO].fd < 0 && pipes->ends[STDERR_FILENO].fd < 0)
            pipes->events->finished(pipes->owner);
        return;
    }
    if (status < 0) /* libuv has stopped watching, but there is more to read */
        MUST(uv_poll_start(poll, UV_READABLE, on_readable));
    if (size > 0)
        pipes->events->data(pipes->owner, is_stdout ? STREAM_OUT : STREAM_ERR, data, (size_t)size);
}

static void watch_input(struct pipes *pipes)
{
    struct end *end = &pipes->ends[STDIN_FILENO];
    if (pipes->started && end->fd >= 0 && (pipes->input.size || pipes->input_ended))
        MUST(uv_poll_start(&end->poll, UV_WRITABLE, on_writable));
}

static void watch_outputs(struct pipes *pipes)
{
    for (int i = STDOUT_FILENO; pipes->started && i <= STDERR_FILENO; i++)
        if (pipes->ends[i].fd >= 0)
            MUST(uv_poll_start(&pipes->ends[i].poll, pipes->paused ? 0 : UV_READABLE, on_readable));
}

void pipes_start(struct pipes *pipes)
{
    pipes->started = true;
    watch_input(pipes);
    watch_outputs(pipes);
}

void pipes_write(struct pipes *pipes, const char *data, size_t size)
{
    if (pipes->ends[STDIN_FILENO].fd >= 0)
        queue_add(&pipes->input, data, size);
    watch_input(pipes);
}

void pipes_end_input(struct pipes *pipes)
{
    pipes->input_ended = true;
    watch_input(pipes);
}

void pipes_close(struct pipes *pipes)
{
    queue_clear(&pipes->input);
    pipes->closed = true;
    for (int i = 0; i < END_COUNT; i++)
        close_end(&pipes->ends[i]);
    if (!pipes->handle_count)
        free(pipes);
}

void pipes_channel_write(struct channel *channel, const char *data, size_t size)
{
    pipes_write(((struct pipes_channel *)channel)->pipes, data, size);
}

void pipes_channel_end_input(struct channel *channel)
{
    pipes_end_input(((struct pipes_channel *)channel)->pipes);
}

void pipes_channel_pause(struct channel *channel, bool paused)
{
    struct pipes *pipes = ((struct pipes_channel *)channel)->pipes;
    if (pipes->paused != paused) {
        pipes->paused = paused;
        watch_outputs(pipes);
    }
}
