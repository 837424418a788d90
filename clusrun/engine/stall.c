#include "clusrun/engine/stall.h"

#include "common/alloc.h"
#include "common/notice.h"
#include "common/terminal.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
    MOST_STUCK_CHECKS = 3000 / STALL_CHECK_MS
};

static void do_nothing(int signal)
{
    (void)signal;
}

/* A blocked write still uses the old file. A signal makes it start again, on the new one. */
static bool cut_off(int fd, pthread_t writer)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return false;
    close(ends[0]);
    bool is_cut = dup2(ends[1], fd) == fd;
    close(ends[1]);
    MUST(sigaction(SIGURG, &(struct sigaction){.sa_handler = do_nothing, .sa_flags = SA_RESTART},
                   NULL));
    MUST(pthread_kill(writer, SIGURG));
    return is_cut;
}

/*
 * A slow reader keeps its pipe full too, since the writer fills each gap at once. But then either
 * the writer has run, or the pipe holds less.
 */
static bool is_stuck(struct stall *last, int fd, pthread_t writer)
{
    clockid_t clock = 0;
    struct timespec used = {0};
    MUST(pthread_getcpuclockid(writer, &clock));
    (void)clock_gettime(clock, &used);
    struct stall now = {.writer_time = (uint64_t)used.tv_sec * 1000000000 + (uint64_t)used.tv_nsec};
    (void)ioctl(fd, FIONREAD, &now.unread);
    if (terminal_is_full(fd) && now.writer_time == last->writer_time && now.unread == last->unread)
        now.stuck_checks = last->stuck_checks + 1;
    *last = now;
    return now.stuck_checks >= MOST_STUCK_CHECKS;
}

void stall_check(struct stall *out, struct stall *err, pthread_t writer)
{
    /* Both are judged first, as cutting one off wakes the writer. */
    bool out_is_stuck = is_stuck(out, STDOUT_FILENO, writer);
    bool err_is_stuck = is_stuck(err, STDERR_FILENO, writer);
    bool has_cut_out = out_is_stuck && cut_off(STDOUT_FILENO, writer);
    if (err_is_stuck)
        (void)cut_off(STDERR_FILENO, writer);
    if (has_cut_out && !terminal_is_full(STDERR_FILENO))
        notice("stdout is not being read, so the rest of the output is not shown");
}
