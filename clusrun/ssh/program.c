#include "clusrun/ssh/program.h"

#include "common/alloc.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/timerfd.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    OUTPUT_LIMIT = 4096,
    ANSWER_LIMIT = 16 << 20,
    ANSWER_PATIENCE_S = 10,
};

static void add_unless_set(struct strlist *environment, size_t count, const char *variable)
{
    size_t size = strcspn(variable, "=") + 1;
    for (size_t i = 0; i < count; i++) {
        if (strncmp(environment->items[i], variable, size) == 0)
            return;
    }
    strlist_add(environment, variable);
}

static int spawn(pid_t *pid, const char *const *arguments, char *const *environment, int fd,
                 bool only_stdout)
{
    posix_spawn_file_actions_t actions;
    MUST(posix_spawn_file_actions_init(&actions));
    for (int target = STDIN_FILENO; target <= STDERR_FILENO; target++)
        MUST(posix_spawn_file_actions_adddup2(&actions, fd, target));
    if (only_stdout) {
        MUST(posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDWR, 0));
        MUST(posix_spawn_file_actions_adddup2(&actions, STDIN_FILENO, STDERR_FILENO));
    }

    sigset_t none;
    sigset_t all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_t attributes;
    MUST(posix_spawnattr_init(&attributes));
    MUST(posix_spawnattr_setsigmask(&attributes, &none));
    MUST(posix_spawnattr_setsigdefault(&attributes, &all));
    MUST(posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK |
                                                   POSIX_SPAWN_SETSIGDEF));
    int refusal = posix_spawnp(pid, arguments[0], &actions, &attributes, (char *const *)arguments,
                               environment);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return refusal;
}

static bool start(struct program *program, const char *const *arguments,
                  const struct strlist *settings, bool only_stdout, struct error *err)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return error_system(err, errno, "cannot start %s", arguments[0]);

    struct strlist environment = {0};
    size_t count = settings ? settings->count : 0;
    for (size_t i = 0; i < count; i++)
        strlist_add(&environment, settings->items[i]);
    for (char **variable = environ; *variable; variable++)
        add_unless_set(&environment, count, *variable);
    int refusal = spawn(&program->pid, arguments, environment.count ? environment.items : environ,
                        ends[1], only_stdout);
    strlist_free(&environment);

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

/* Returns false if it was stopped before the end. */
static bool read_output(int fd, int stop_fd, size_t limit, struct buffer *output)
{
    for (;;) {
        struct pollfd waits[] = {{.fd = fd, .events = POLLIN}, {.fd = stop_fd, .events = POLLIN}};
        if (poll(waits, COUNT_OF(waits), -1) < 0 && errno != EINTR)
            return false;
        if (waits[1].revents)
            return false;
        char piece[512];
        ssize_t got = recv(fd, piece, sizeof piece, MSG_DONTWAIT);
        if (got == 0 || (got < 0 && errno != EINTR && errno != EAGAIN))
            return true;
        if (got > 0 && output->size < limit)
            buffer_add(output, piece, (size_t)got);
    }
}

static bool finish(struct program *program, int stop_fd, size_t limit, struct buffer *output)
{
    (void)shutdown(program->fd, SHUT_WR);
    bool is_whole = read_output(program->fd, stop_fd, limit, output);
    if (!is_whole)
        (void)kill(-program->pid, SIGKILL);
    close(program->fd);

    int status = -1;
    while (waitpid(program->pid, &status, 0) < 0 && errno == EINTR)
        continue;
    return is_whole && status == 0;
}

bool program_finish(struct program *program, int stop_fd, struct buffer *output)
{
    bool ok = finish(program, stop_fd, OUTPUT_LIMIT, output);
    while (output->size && strchr("\r\n", output->data[output->size - 1]))
        buffer_truncate(output, output->size - 1);
    return ok;
}

bool program_ask(const char *const *arguments, struct buffer *answer)
{
    int alarm_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
    if (alarm_fd < 0)
        return false;
    const struct itimerspec patience = {.it_value.tv_sec = ANSWER_PATIENCE_S};
    MUST(timerfd_settime(alarm_fd, 0, &patience, NULL));
    struct program program = {.fd = -1};
    struct error unused;
    bool ok = start(&program, arguments, NULL, true, &unused) &&
              finish(&program, alarm_fd, ANSWER_LIMIT, answer) && answer->size < ANSWER_LIMIT;
    close(alarm_fd);
    return ok;
}
