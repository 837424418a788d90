#include "clusrun/engine/stall.h"

#include "common/alloc.h"
#include "common/notice.h"
#include "common/terminal.h"
#include "common/timer.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    LOOK_MS = 50,
    MOST_LOOKS = 60
};

struct stall {
    pthread_t writer;
    struct timer *timer;
    unsigned full_looks[STDERR_FILENO + 1]; /* in a row, by descriptor */
    bool (*is_stopping)(void *owner);
    void *owner;
};

static void do_nothing(int signal)
{
    (void)signal;
}

/* A write that waits keeps the old file. A signal makes it start again, and find the new one. */
static bool cut_off(const struct stall *stall, int fd)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return false;
    close(ends[0]);
    bool is_cut = dup2(ends[1], fd) == fd;
    close(ends[1]);
    MUST(sigaction(SIGURG, &(struct sigaction){.sa_handler = do_nothing, .sa_flags = SA_RESTART},
                   NULL));
    MUST(pthread_kill(stall->writer, SIGURG));
    return is_cut;
}

static void look(void *self)
{
    struct stall *stall = self;
    if (!stall->is_stopping(stall->owner))
        return;
    bool has_cut_stdout = false;
    for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++) {
        stall->full_looks[fd] = terminal_is_full(fd) ? stall->full_looks[fd] + 1 : 0;
        if (stall->full_looks[fd] >= MOST_LOOKS && cut_off(stall, fd))
            has_cut_stdout = has_cut_stdout || fd == STDOUT_FILENO;
    }
    if (has_cut_stdout && !terminal_is_full(STDERR_FILENO))
        notice("stdout is not being read, so the rest of the output is not shown");
    timer_set(stall->timer, LOOK_MS, look);
}

struct stall *stall_new(uv_loop_t *loop)
{
    struct stall *stall = alloc_zeroed(1, sizeof *stall);
    stall->writer = pthread_self();
    stall->timer = timer_new(loop, stall);
    return stall;
}

void stall_watch(struct stall *stall, bool (*is_stopping)(void *owner), void *owner)
{
    stall->is_stopping = is_stopping;
    stall->owner = owner;
    stall->full_looks[STDOUT_FILENO] = stall->full_looks[STDERR_FILENO] = 0;
    timer_set(stall->timer, LOOK_MS, look);
}

void stall_free(struct stall *stall)
{
    timer_free(stall->timer);
    free(stall);
}
