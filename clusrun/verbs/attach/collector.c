#include "clusrun/verbs/attach/collector.h"

#include "clusrun/run/run.h"
#include "common/alloc.h"

#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

/* The parent shows it all, from the record. These also keep the recorded options from counting. */
static void silence(struct options *options)
{
    struct error never;
    MUST(!options_set(options, OPTION_FORMAT, "none", NULL, &never));
    MUST(!options_set(options, OPTION_PROGRESS, "never", NULL, &never));
    MUST(!options_set(options, OPTION_NO_SUMMARY, NULL, NULL, &never));
}

static int collect(const struct invocation *call, struct past_run *locked, struct error *err)
{
    /* It stays in the terminal's process group, where alone it may ask for a password. */
    sigset_t held;
    sigemptyset(&held);
    sigaddset(&held, SIGINT);
    sigaddset(&held, SIGTERM);
    sigaddset(&held, SIGHUP);
    MUST(sigprocmask(SIG_BLOCK, &held, NULL));
    silence(call->options);
    enum durable_wait wait = options_has(call->options, OPTION_STOP)      ? DURABLE_STOP
                             : options_has(call->options, OPTION_NO_WAIT) ? DURABLE_LEAVE
                                                                          : DURABLE_FOLLOW;
    return run_perform(run_collecting(call, locked, wait, err), err);
}

pid_t collector_fork(const struct invocation *call, const struct past_run *run, int *status,
                     struct error *err)
{
    struct past_run *locked = past_run_lock_again(run, err);
    if (!locked)
        return -1;
    pid_t parent = getpid();
    (void)signal(SIGCHLD, SIG_DFL); /* if it came ignored, the child's status would be lost */
    pid_t child = fork();
    if (child < 0)
        error_system(err, errno, "cannot start a process");
    if (child == 0) {
        MUST(prctl(PR_SET_PDEATHSIG, SIGKILL));
        error_dismiss(err);
        *status = getppid() == parent ? collect(call, locked, err) : STATUS_RUNNING;
    }
    past_run_free(locked); /* the lock lasts until both have done so */
    return child;
}
