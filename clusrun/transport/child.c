#include "clusrun/transport/child.h"

#include "common/alloc.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    STANDARD_FDS = 3,
    CLOSE_ON_EXEC_FLAG = 4, /* CLOSE_RANGE_CLOEXEC, which older C libraries do not name */
    CANNOT_RUN = 127,
    CHECK_MS = 10,          /* between looks at a child, where the kernel has no pidfd */
    RELEASE_GRACE_MS = 200, /* for a released child to end, and again after SIGKILL */
};

struct child {
    pid_t pid; /* 0 once reaped */
    bool is_helper;
    bool released;
    bool killed;
    uint64_t deadline;
    void (*exited)(void *owner, int status, int signal);
    void *owner;
    int pidfd;
    uv_poll_t poll;
    uv_timer_t timer;
};

/* Everything that the new process needs, made beforehand since it may not allocate. */
struct launch {
    const struct child_request *request;
    char **environment;
    pid_t parent;
    int report_fd; /* gets errno if the program does not start */
};

static bool is_overridden(const char *setting, const struct strlist *extra)
{
    size_t length = strcspn(setting, "=") + 1;
    for (size_t i = 0; i < extra->count; i++)
        if (strncmp(setting, extra->items[i], length) == 0)
            return true;
    return false;
}

/* The array is the caller's to free; the strings are borrowed. */
static char **merged_environment(const struct strlist *extra)
{
    size_t inherited = 0;
    while (environ[inherited])
        inherited++;
    char **merged = (char **)alloc_zeroed(inherited + extra->count + 1, sizeof *merged);
    size_t count = 0;
    for (size_t i = 0; i < inherited; i++)
        if (!is_overridden(environ[i], extra))
            merged[count++] = environ[i];
    for (size_t i = 0; i < extra->count; i++)
        merged[count++] = extra->items[i];
    return merged;
}

/* Ours are all close-on-exec. This is for those that we inherited, or a library opened. */
static void close_others_on_exec(void)
{
#ifdef __NR_close_range
    if (syscall(__NR_close_range, STANDARD_FDS, ~0U, CLOSE_ON_EXEC_FLAG) == 0)
        return;
#endif
    /* Before Linux 5.11 they have to be listed, and opendir would allocate. */
    int folder = open("/proc/self/fd", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    struct dirent64 entries[16];
    long size = 0;
    while ((size = syscall(SYS_getdents64, folder, entries, sizeof entries)) > 0) {
        for (long at = 0; at < size;) {
            const struct dirent64 *entry = (const void *)((const char *)entries + at);
            long fd = strtol(entry->d_name, NULL, 10);
            if (fd >= STANDARD_FDS)
                (void)fcntl((int)fd, F_SETFD, FD_CLOEXEC);
            at += entry->d_reclen;
        }
    }
}

static bool place_descriptors(const int *fds)
{
    /* Copied out of the way first, since one of them may already be 0, 1 or 2. */
    int copies[STANDARD_FDS];
    for (int i = 0; i < STANDARD_FDS; i++) {
        int fd = fds[i] >= 0 ? fds[i] : open("/dev/null", O_RDWR | O_CLOEXEC);
        copies[i] = fd < 0 || fd >= STANDARD_FDS ? fd : fcntl(fd, F_DUPFD_CLOEXEC, STANDARD_FDS);
        if (copies[i] < 0)
            return false;
    }
    for (int i = 0; i < STANDARD_FDS; i++)
        if (dup2(copies[i], i) < 0)
            return false;
    close_others_on_exec();
    return true;
}

static bool prepare_process(const struct launch *launch)
{
    const struct child_request *request = launch->request;
    for (int number = 1; number < NSIG; number++)
        (void)sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    if (request->is_helper && (prctl(PR_SET_PDEATHSIG, SIGKILL) || getppid() != launch->parent))
        return false;
    sigset_t none;
    sigemptyset(&none);
    return setsid() >= 0 && place_descriptors(request->fds) &&
           (!request->has_terminal || ioctl(STDIN_FILENO, TIOCSCTTY, 0) == 0) &&
           (!request->directory || chdir(request->directory) == 0) &&
           pthread_sigmask(SIG_SETMASK, &none, NULL) == 0;
}

/* Runs in the parent's memory, so it only makes system calls. */
__attribute__((noreturn, noinline)) static void become_program(const struct launch *launch)
{
    char **arguments = launch->request->arguments->items;
    if (prepare_process(launch))
        execvpe(arguments[0], arguments, launch->environment);
    int refusal = errno;
    _exit(write(launch->report_fd, &refusal, sizeof refusal) < 0 ? EXIT_FAILURE : CANNOT_RUN);
}

/* posix_spawn cannot ask for a signal at the parent's death, and fork copies the page tables. */
static pid_t split(const struct launch *launch)
{
    /* NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork) */
    pid_t pid = vfork();
    if (pid == 0)
        become_program(launch);
    /* NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork) */
    return pid;
}

/* Returns 0 or errno. */
static int spawn(const struct child_request *request, pid_t *pid)
{
    int report[2];
    if (pipe2(report, O_CLOEXEC) != 0)
        return errno;
    const struct strlist none = {0};
    struct launch launch = {
        .request = request,
        .environment = merged_environment(request->environment ? request->environment : &none),
        .parent = getpid(),
        .report_fd = report[1],
    };
    /* None of our handlers may run in the new process while it shares our memory. */
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    MUST(pthread_sigmask(SIG_SETMASK, &all, &before));
    *pid = split(&launch);
    int refusal = *pid < 0 ? errno : 0;
    close(report[1]);
    if (*pid > 0 && read(report[0], &refusal, sizeof refusal) > 0)
        (void)waitpid(*pid, NULL, 0);
    MUST(pthread_sigmask(SIG_SETMASK, &before, NULL));
    close(report[0]);
    free((void *)launch.environment);
    return refusal;
}

static void free_child(uv_handle_t *handle)
{
    free(handle->data);
}

static void close_timer(uv_handle_t *handle)
{
    struct child *child = handle->data;
    uv_close((uv_handle_t *)&child->timer, free_child);
}

static void dispose(struct child *child)
{
    MUST(uv_timer_stop(&child->timer));
    if (child->pidfd >= 0) {
        uv_close((uv_handle_t *)&child->poll, close_timer);
        close(child->pidfd);
    } else {
        close_timer((uv_handle_t *)&child->timer);
    }
}

static void outlived_grace(struct child *child)
{
    if (child->is_helper && !child->killed) {
        (void)kill(-child->pid, SIGKILL);
        child->killed = true;
        child->deadline += RELEASE_GRACE_MS;
    } else {
        dispose(child);
    }
}

static void check(struct child *child)
{
    int status = 0;
    pid_t reaped = waitpid(child->pid, &status, WNOHANG);
    if (reaped == 0) {
        if (child->released && uv_now(child->timer.loop) >= child->deadline)
            outlived_grace(child);
        return;
    }
    child->pid = 0;
    MUST(uv_timer_stop(&child->timer));
    if (child->pidfd >= 0)
        MUST(uv_poll_stop(&child->poll));
    if (child->released)
        dispose(child);
    else if (child->exited && reaped < 0) /* its status is gone, and must not read as success */
        child->exited(child->owner, CANNOT_RUN, 0);
    else if (child->exited)
        child->exited(child->owner, WIFEXITED(status) ? WEXITSTATUS(status) : 0,
                      WIFSIGNALED(status) ? WTERMSIG(status) : 0);
}

static void on_pidfd(uv_poll_t *poll, int status, int events)
{
    (void)status;
    (void)events;
    check(poll->data);
}

static void on_timer(uv_timer_t *timer)
{
    check(timer->data);
}

static int open_pidfd(pid_t pid)
{
#ifdef SYS_pidfd_open
    return (int)syscall(SYS_pidfd_open, pid, 0);
#else
    (void)pid;
    return -1;
#endif
}

static void watch(struct child *child, uv_loop_t *loop)
{
    MUST(uv_timer_init(loop, &child->timer));
    child->timer.data = child;
    child->pidfd = open_pidfd(child->pid);
    if (child->pidfd >= 0) {
        MUST(uv_poll_init(loop, &child->poll, child->pidfd));
        child->poll.data = child;
        MUST(uv_poll_start(&child->poll, UV_READABLE, on_pidfd));
    } else {
        MUST(uv_timer_start(&child->timer, on_timer, CHECK_MS, CHECK_MS));
    }
}

/* Whoever started us may have left SIGCHLD ignored, and then the kernel keeps no exit status. */
static void keep_exit_statuses(void)
{
    struct sigaction action;
    if (sigaction(SIGCHLD, NULL, &action) == 0 && action.sa_handler == SIG_IGN)
        (void)sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
}

struct child *child_start(uv_loop_t *loop, const struct child_request *request, struct error *err)
{
    keep_exit_statuses();
    pid_t pid = 0;
    int refusal = spawn(request, &pid);
    if (refusal) {
        error_system(err, refusal, "cannot run %s%s", request->arguments->items[0],
                     refusal == EAGAIN ? " with so many processes (see ulimit -u)" : "");
        return NULL;
    }
    struct child *child = alloc_zeroed(1, sizeof *child);
    child->pid = pid;
    child->is_helper = request->is_helper;
    child->exited = request->exited;
    child->owner = request->owner;
    watch(child, loop);
    return child;
}

void child_signal(const struct child *child, int signal)
{
    if (child->pid)
        (void)kill(child->pid, signal);
}

void child_release(struct child *child)
{
    if (!child)
        return;
    if (!child->pid) {
        dispose(child);
        return;
    }
    if (child->is_helper)
        (void)kill(-child->pid, SIGTERM);
    child->released = true;
    child->deadline = uv_now(child->timer.loop) + RELEASE_GRACE_MS;
    MUST(uv_timer_start(&child->timer, on_timer, CHECK_MS, CHECK_MS));
}
