#include "clusrun/engine/witness.h"

#include "common/alloc.h"

#include <errno.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

struct witness {
    pid_t pid;
    int fd; /* a socket that is its stdin, stdout and stderr */
};

struct witness *witness_start(struct error *err)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
        error_system(err, errno, "cannot start cat");
        return NULL;
    }
    posix_spawn_file_actions_t actions;
    MUST(posix_spawn_file_actions_init(&actions));
    for (int target = STDIN_FILENO; target <= STDERR_FILENO; target++)
        MUST(posix_spawn_file_actions_adddup2(&actions, ends[1], target));
    char program[] = "/bin/cat";
    pid_t pid = 0;
    int refusal = posix_spawn(&pid, program, &actions, NULL, (char *[]){program, NULL}, environ);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    if (refusal) {
        close(ends[0]);
        error_system(err, refusal, "cannot start %s%s", program,
                     refusal == EAGAIN ? " (see ulimit -u)" : "");
        return NULL;
    }
    struct witness *witness = alloc_zeroed(1, sizeof *witness);
    *witness = (struct witness){pid, ends[0]};
    return witness;
}

void witness_free(struct witness *witness)
{
    if (!witness)
        return;
    (void)shutdown(witness->fd, SHUT_RDWR); /* which ends it */
    close(witness->fd);
    while (waitpid(witness->pid, NULL, 0) < 0 && errno == EINTR)
        continue;
    free(witness);
}

bool witness_is_alive(const struct witness *witness)
{
    char byte = '?';
    if (send(witness->fd, &byte, 1, MSG_NOSIGNAL) != 1)
        return false;
    ssize_t got = 0;
    while ((got = recv(witness->fd, &byte, 1, 0)) < 0 && errno == EINTR)
        continue;
    return got == 1;
}
