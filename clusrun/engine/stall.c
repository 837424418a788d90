#include "clusrun/engine/stall.h"

#include "common/alloc.h"
#include "common/notice.h"
#include "common/terminal.h"
#include "common/timer.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

enum {
    LOOK_MS = 50,
    MOST_LOOKS = 60
};

/* What was last seen of one descriptor. */
struct sighting {
    uint64_t writer_time; /* nanoseconds of CPU */
    int unread;           /* bytes in a pipe */
    unsigned stuck_looks; /* in a row */
};

struct stall {
    pthread_t writer;
    clockid_t writer_clock;
    struct timer *timer;
    struct sighting sightings[STDERR_FILENO + 1]; /* by descriptor */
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

/*
 * A slow reader keeps its pipe full too, since the writer fills each gap at once. But then either
 * the writer has run, or the pipe holds less.
 */
static bool is_stuck(struct stall *stall, int fd)
{
    struct sighting *last = &stall->sightings[fd];
    struct sighting now = {0};
    struct timespec used = {0};
    (void)clock_gettime(stall->writer_clock, &used);
    (void)ioctl(fd, FIONREAD, &now.unread);
    now.writer_time = (uint64_t)used.tv_sec * 1000000000 + (uint64_t)used.tv_nsec;
    if (terminal_is_full(fd) && now.writer_time == last->writer_time && now.unread == last->unread)
        now.stuck_looks = last->stuck_looks + 1;
    *last = now;
    return now.stuck_looks >= MOST_LOOKS;
}

static void look(void *self)
{
    struct stall *stall = self;
    if (!stall->is_stopping(stall->owner))
        return;
    bool has_cut_stdout = false;
    /* Both are judged first, as cutting one off wakes the writer. */
    bool stuck[] = {[STDOUT_FILENO] = is_stuck(stall, STDOUT_FILENO),
                    [STDERR_FILENO] = is_stuck(stall, STDERR_FILENO)};
    for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++)
        if (stuck[fd] && cut_off(stall, fd))
            has_cut_stdout = has_cut_stdout || fd == STDOUT_FILENO;
    if (has_cut_stdout && !terminal_is_full(STDERR_FILENO))
        notice("stdout is not being read, so the rest of the output is not shown");
    timer_set(stall->timer, LOOK_MS, look);
}

struct stall *stall_new(uv_loop_t *loop)
{
    struct stall *stall = alloc_zeroed(1, sizeof *stall);
    stall->writer = pthread_self();
    MUST(pthread_getcpuclockid(stall->writer, &stall->writer_clock));
    stall->timer = timer_new(loop, stall);
    return stall;
}

void stall_watch(struct stall *stall, bool (*is_stopping)(void *owner), void *owner)
{
    stall->is_stopping = is_stopping;
    stall->owner = owner;
    stall->sightings[STDOUT_FILENO] = stall->sightings[STDERR_FILENO] = (struct sighting){0};
    timer_set(stall->timer, LOOK_MS, look);
}

void stall_free(struct stall *stall)
{
    timer_free(stall->timer);
    free(stall);
}
