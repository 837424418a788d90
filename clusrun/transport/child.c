#include "clusrun/transport/child.h"

#include "common/alloc.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    STATUS_LOST = 127,
    CHECK_MS = 10,          /* between calls to waitpid, where the kernel has no pidfd */
    RELEASE_GRACE_MS = 200, /* for a released child to end, and again after SIGKILL */
};

struct child {
    pid_t pid; /* 0 once reaped */
    bool is_helper;
    bool released;
    bool killed;
    uint64_t deadline;
    child_exited *exited;
    void *owner;
    int pidfd;
    uv_poll_t poll;
    uv_timer_t timer;
};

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
        child->exited(child->owner, STATUS_LOST, 0);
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

struct child *child_start(uv_loop_t *loop, const struct spawn_request *request,
                          child_exited *exited, void *owner, struct error *err)
{
    keep_exit_statuses();
    pid_t pid = 0;
    int refusal = spawn_process(request, &pid);
    if (refusal) {
        error_system(err, refusal, "cannot run %s%s", request->arguments[0],
                     refusal == EAGAIN ? " with so many processes (see ulimit -u)" : "");
        return NULL;
    }
    struct child *child = alloc_zeroed(1, sizeof *child);
    child->pid = pid;
    child->is_helper = request->kind == SPAWN_HELPER;
    child->exited = exited;
    child->owner = owner;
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
