#include "clusrun/run/detach.h"

#include "clusrun/run/state.h"
#include "common/alloc.h"
#include "common/clock.h"
#include "common/file.h"
#include "common/notice.h"
#include "common/ticker.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define HAS_LEFT SIGUSR1 /* from the child to the parent */

/* Passphrases and passwords are asked for when a node first needs them, so that is waited for. */
enum {
    NO_PROMPT_MS = 2000,
    PROMPT_CHECK_MS = 50
};

struct detachment {
    pid_t parent;
    struct vault *vault;
    uint64_t began;
    struct ticker *ticker; /* NULL unless it waits for prompts */
};

static int await_child(pid_t child, const sigset_t *signals)
{
    for (;;) {
        siginfo_t origin;
        int status = 0;
        int number = sigwaitinfo(signals, &origin);
        if (number == HAS_LEFT && origin.si_pid == child)
            return STATUS_OK;
        if (number == SIGCHLD && waitpid(child, &status, WNOHANG) == child)
            return WIFEXITED(status) ? WEXITSTATUS(status) : STATUS_SIGNAL_BASE + WTERMSIG(status);
        /* What the terminal or the child has sent went to the whole process group. */
        if ((number == SIGINT || number == SIGTERM || number == SIGHUP) &&
            origin.si_code == SI_USER && origin.si_pid != child)
            (void)kill(child, number);
    }
}

struct detachment *detach_fork(int *status, struct error *err)
{
    static const int numbers[] = {HAS_LEFT, SIGCHLD, SIGINT, SIGTERM, SIGHUP};
    sigset_t signals;
    sigset_t before;
    sigemptyset(&signals);
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        sigaddset(&signals, numbers[i]);
    (void)signal(SIGCHLD, SIG_DFL); /* if it came ignored, the child's status would be lost */
    MUST(sigprocmask(SIG_BLOCK, &signals, &before));
    pid_t parent = getpid();
    pid_t child = fork();
    if (child > 0) {
        error_dismiss(err);
        *status = await_child(child, &signals);
        return NULL;
    }
    if (child < 0) {
        error_system(err, errno, "nothing was run, as --detach cannot start a process");
        *status = STATUS_NODES_FAILED;
        return NULL;
    }
    MUST(sigprocmask(SIG_SETMASK, &before, NULL));
    struct detachment *detachment = alloc_zeroed(1, sizeof *detachment);
    detachment->parent = parent;
    return detachment;
}

void detach_free(struct detachment *detachment)
{
    if (detachment)
        ticker_free(detachment->ticker);
    free(detachment);
}

bool detach_prepare(struct run *run, struct error *err)
{
    const char *input = run->action.command.input;
    run->display.view.format = "none";
    return !run_needs_controller(run) || !input || strcmp(input, "-") != 0 ||
           !isatty(STDIN_FILENO) ||
           error_set(err, "this run would go on in the background, where --stdin - cannot read the "
                          "terminal: give a file or a pipe");
}

static void leave(const struct detachment *detachment)
{
    MUST(setsid() < 0); /* only the leader of a process group is refused, and no child is one */
    if (getppid() == detachment->parent)
        (void)kill(detachment->parent, HAS_LEFT);
}

static bool leave_after_prompts(void *self)
{
    const struct detachment *detachment = self;
    uint64_t last = vault_last_wait(detachment->vault);
    if (clock_steady_ms() < (last > detachment->began ? last : detachment->began) + NO_PROMPT_MS)
        return true;
    leave(detachment);
    return false;
}

static bool can_prompt(void)
{
    int terminal = open("/dev/tty", O_RDWR | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
    if (terminal < 0)
        return false;
    bool is_in_foreground = tcgetpgrp(terminal) == getpgrp();
    close(terminal);
    return is_in_foreground;
}

static bool print_id(const struct run *run, struct error *err)
{
    char *line = alloc_format("%s\n", run->manifest.run_id);
    bool ok = file_write(STDOUT_FILENO, line, strlen(line), "stdout", err);
    free(line);
    return ok;
}

/* Whoever reads our stdout or stderr would otherwise wait for the end of the run. */
static bool replace_streams(const struct run *run, struct error *err)
{
    char *path = NULL;
    int messages = record_open_messages(run->record, &path, err);
    int nothing = messages >= 0 ? open("/dev/null", O_RDWR | O_CLOEXEC) : -1;
    bool ok = messages >= 0 &&
              (nothing >= 0 || error_system(err, errno, "cannot open /dev/null")) &&
              print_id(run, err);
    if (ok && !run->display.view.no_summary)
        notice("going on in the background, with messages in %s; `clusrun attach %s` follows it",
               path, run->manifest.run_id);
    MUST(ok && (dup2(nothing, STDIN_FILENO) < 0 || dup2(nothing, STDOUT_FILENO) < 0 ||
                dup2(messages, STDERR_FILENO) < 0));
    if (messages >= 0)
        close(messages);
    if (nothing >= 0)
        close(nothing);
    free(path);
    return ok;
}

bool detach_begin(struct detachment *detachment, struct run *run, struct error *err)
{
    if (!run_needs_controller(run))
        return print_id(run, err) || error_wrap(err, "nothing was run");
    if (!replace_streams(run, err))
        return error_wrap(err, "nothing was run");
    detachment->vault = run->vault;
    detachment->began = clock_steady_ms();
    if (can_prompt())
        detachment->ticker =
            ticker_start(PROMPT_CHECK_MS, leave_after_prompts, detachment, &(struct error){0});
    if (!detachment->ticker)
        leave(detachment);
    return true;
}
