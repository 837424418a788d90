#include "clusrun/ssh/program.h"

#include "common/alloc.h"
#include "common/clock.h"
#include "common/spawn.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    OUTPUT_LIMIT = 4096,
    ANSWER_LIMIT = 16 << 20,
    ANSWER_TIMEOUT_S = 10,
};

static bool start(struct program *program, const char *const *arguments,
                  const struct strlist *settings, bool only_stdout, struct error *err)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return error_system(err, errno, "cannot start %s", arguments[0]);

    int others = only_stdout ? -1 : ends[1];
    struct spawn_request request = {.kind = SPAWN_DETACHED,
                                    .arguments = arguments,
                                    .surroundings = program->surroundings,
                                    .environment = settings,
                                    .fds = {others, ends[1], others}};
    int refusal = spawn_process(&request, &program->pid);
    close(ends[1]);
    if (refusal) {
        close(ends[0]);
        return error_system(err, refusal, "cannot start %s", arguments[0]);
    }
    program->fd = ends[0];
    return true;
}

bool program_start(struct program *program, const char *const *arguments,
                   const struct strlist *settings, struct error *err)
{
    return start(program, arguments, settings, false, err);
}

/* Returns false if it was stopped, or ran out of time, before the end. */
static bool read_output(int fd, int stop_fd, int seconds, size_t limit, struct buffer *output)
{
    int64_t deadline = (int64_t)clock_steady_ms() + seconds * INT64_C(1000);
    for (;;) {
        struct pollfd waits[] = {{.fd = fd, .events = POLLIN}, {.fd = stop_fd, .events = POLLIN}};
        int left = seconds ? (int)(deadline - (int64_t)clock_steady_ms()) : -1;
        if ((seconds && left <= 0) || (poll(waits, COUNT_OF(waits), left) < 0 && errno != EINTR) ||
            waits[1].revents)
            return false;
        char piece[512];
        ssize_t got = recv(fd, piece, sizeof piece, MSG_DONTWAIT);
        if (got == 0 || (got < 0 && errno != EINTR && errno != EAGAIN))
            return true;
        if (got > 0 && output && output->size < limit)
            buffer_add(output, piece, (size_t)got);
    }
}

/* `seconds` is 0 for no time limit. */
static bool finish(struct program *program, int stop_fd, int seconds, size_t limit,
                   struct buffer *output)
{
    (void)shutdown(program->fd, SHUT_WR);
    bool is_whole = read_output(program->fd, stop_fd, seconds, limit, output);
    if (!is_whole)
        (void)kill(-program->pid, SIGKILL);
    close(program->fd);
    return spawn_wait(program->pid) && is_whole;
}

bool program_finish(struct program *program, int stop_fd, struct buffer *output)
{
    bool ok = finish(program, stop_fd, 0, OUTPUT_LIMIT, output);
    while (output && output->size && strchr("\r\n", output->data[output->size - 1]))
        buffer_truncate(output, output->size - 1);
    return ok;
}

bool program_finish_within(struct program *program, int seconds, struct buffer *output)
{
    return finish(program, -1, seconds, OUTPUT_LIMIT, output);
}

bool program_ask(const struct surroundings *surroundings, const char *const *arguments,
                 struct buffer *answer)
{
    struct program program = {.surroundings = surroundings, .fd = -1};
    struct error unused;
    return start(&program, arguments, NULL, true, &unused) &&
           finish(&program, -1, ANSWER_TIMEOUT_S, ANSWER_LIMIT, answer) &&
           answer->size < ANSWER_LIMIT;
}
