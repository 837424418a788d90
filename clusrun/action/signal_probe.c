#include "clusrun/action/signal_probe.h"

#include "common/alloc.h"
#include "common/process.h"
#include "common/spawn.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    SIGNAL_HOPS = 3,  /* a signal passes its handler, the signal thread and a worker */
    MOST_LOOKS = 1000 /* a millisecond apart; other work may keep a thread from ever sleeping */
};

struct signal_probe {
    pid_t pid;
    int fd; /* a socket that is its stdin, stdout and stderr */
};

struct signal_probe *signal_probe_start(struct error *err)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
        error_system(err, errno, "cannot start cat");
        return NULL;
    }
    const char *program = "/bin/cat";
    struct spawn_request request = {.kind = SPAWN_IN_GROUP,
                                    .arguments = (const char *[]){program, NULL},
                                    .fds = {ends[1], ends[1], ends[1]}};
    pid_t pid = 0;
    int refusal = spawn_process(&request, &pid);
    close(ends[1]);
    if (refusal) {
        close(ends[0]);
        error_system(err, refusal, "cannot start %s%s", program,
                     refusal == EAGAIN ? " (see ulimit -u)" : "");
        return NULL;
    }
    struct signal_probe *probe = alloc_zeroed(1, sizeof *probe);
    *probe = (struct signal_probe){pid, ends[0]};
    return probe;
}

void signal_probe_free(struct signal_probe *probe)
{
    if (!probe)
        return;
    (void)shutdown(probe->fd, SHUT_RDWR); /* which ends it */
    close(probe->fd);
    (void)spawn_wait(probe->pid);
    free(probe);
}

static bool is_runnable(pid_t thread)
{
    struct process_facts facts;
    return process_read(thread, &facts) && facts.is_runnable;
}

/* A thread that is handling a signal is runnable, and wakes the next one before it sleeps. */
static void await_other_threads(void)
{
    DIR *threads = opendir("/proc/self/task");
    unsigned looks = 0;
    for (int hop = 0; threads && hop < SIGNAL_HOPS; hop++) {
        rewinddir(threads);
        for (const struct dirent *entry; (entry = readdir(threads));) {
            pid_t id = (pid_t)strtol(entry->d_name, NULL, 10);
            while (id && id != syscall(SYS_gettid) && is_runnable(id) && looks++ < MOST_LOOKS)
                (void)poll(NULL, 0, 1);
        }
    }
    if (threads)
        closedir(threads);
}

bool signal_probe_is_alive(const struct signal_probe *probe)
{
    await_other_threads();
    char byte = '?';
    if (send(probe->fd, &byte, 1, MSG_NOSIGNAL) != 1)
        return false;
    ssize_t got = 0;
    while ((got = recv(probe->fd, &byte, 1, 0)) < 0 && errno == EINTR)
        continue;
    return got == 1;
}
