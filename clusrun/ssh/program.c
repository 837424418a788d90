#include "clusrun/ssh/program.h"

#include "common/alloc.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    OUTPUT_LIMIT = 4096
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

static int spawn(pid_t *pid, const char *const *arguments, char *const *environment, int fd)
{
    posix_spawn_file_actions_t actions;
    MUST(posix_spawn_file_actions_init(&actions));
    for (int target = STDIN_FILENO; target <= STDERR_FILENO; target++)
        MUST(posix_spawn_file_actions_adddup2(&actions, fd, target));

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

bool program_start(struct program *program, const char *const *arguments,
                   const struct strlist *settings, struct error *err)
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
    int refusal =
        spawn(&program->pid, arguments, environment.count ? environment.items : environ, ends[1]);
    strlist_free(&environment);

    close(ends[1]);
    if (refusal) {
        close(ends[0]);
        return error_system(err, refusal, "cannot start %s", arguments[0]);
    }
    program->fd = ends[0];
    return true;
}

/* Returns false if it was stopped before the end. */
static bool read_output(int fd, int stop_fd, struct buffer *output)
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
        if (got > 0 && output->size < OUTPUT_LIMIT)
            buffer_add(output, piece, (size_t)got);
    }
}

bool program_finish(struct program *program, int stop_fd, struct buffer *output)
{
    (void)shutdown(program->fd, SHUT_WR);
    if (!read_output(program->fd, stop_fd, output))
        (void)kill(-program->pid, SIGKILL);
    close(program->fd);
    while (output->size && strchr("\r\n", output->data[output->size - 1]))
        buffer_truncate(output, output->size - 1);

    int status = -1;
    while (waitpid(program->pid, &status, 0) < 0 && errno == EINTR)
        continue;
    return status == 0;
}
