#include "clusrun/engine/stop.h"

#include "clusrun/engine/signals.h"
#include "common/alloc.h"
#include "common/clock.h"
#include "common/file.h"
#include "common/terminal.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum {
    /* A terminal's window may send SIGHUP first, and close only when the shell has passed it on. */
    HANGUP_WAIT_MS = 500,
    HANGUP_CHECK_MS = 10,
    /* A signal that has killed the reader of our output may still be on its way to our thread. */
    SIGNAL_WAIT_MS = 200
};

struct stop {
    const struct engine_context *context;
    struct workers *workers;
    struct signals *signals;
    bool had_terminal;

    pthread_mutex_t lock; /* for all below; it keeps a request and its undoing from overlapping */
    struct stop_status status;
    uint64_t hangup_limit;
    int signal_fd; /* readable while there is a signal */
};

static const char *cause_of(int signal)
{
    return signal == SIGINT    ? "interrupted"
           : signal == SIGTERM ? "stopped by SIGTERM"
           : signal == SIGHUP  ? "stopped by SIGHUP"
                               : "stopped, as the reader of the output left";
}

/* With a `cause`, it cancels the tasks too. */
static void request(struct stop *stop, int signal, const char *cause)
{
    struct stop_status *status = &stop->status;
    MUST(pthread_mutex_lock(&stop->lock));
    /* stop_wait forgets a SIGINT, and must not forget another signal with it. */
    if (!status->signal || status->signal == SIGINT)
        status->signal = signal;
    if (cause && status->stage != STOP_CANCELLING) {
        status->stage = STOP_CANCELLING;
        workers_cancel(stop->workers, cause);
        /* Only prompts end. The agent stays in use, since stopping a task may take a new login. */
        vault_stop_asking(stop->context->vault);
    } else if (status->stage == STOP_NONE) {
        status->stage = STOP_FINISHING;
    }
    mailbox_interrupt(stop->context->mailbox);
    MUST(eventfd_write(stop->signal_fd, 1));
    MUST(pthread_mutex_unlock(&stop->lock));
}

static bool has_lost_terminal(const struct stop *stop)
{
    return file_has_hung_up(STDOUT_FILENO) || file_has_hung_up(STDERR_FILENO) ||
           (stop->had_terminal && !terminal_is_attached());
}

static void finish_without_terminal(struct stop *stop)
{
    request(stop, SIGHUP, NULL);
    MUST(pthread_mutex_lock(&stop->lock));
    if (!stop->status.is_hangup && stop->hangup_limit)
        stop->status.deadline = clock_steady_ms() + stop->hangup_limit;
    stop->status.is_hangup = true;
    vault_stop_asking(stop->context->vault);
    mailbox_interrupt(stop->context->mailbox);
    MUST(pthread_mutex_unlock(&stop->lock));
}

/* Its sender tells nothing, as a shell passes on the SIGHUP of its terminal. */
static void on_hangup(struct stop *stop)
{
    if (stop->had_terminal) {
        request(stop, SIGHUP, NULL);
        for (int ms = 0; ms < HANGUP_WAIT_MS && !has_lost_terminal(stop); ms += HANGUP_CHECK_MS)
            (void)poll(NULL, 0, HANGUP_CHECK_MS);
    }
    if (has_lost_terminal(stop))
        finish_without_terminal(stop);
    else
        request(stop, SIGHUP, cause_of(SIGHUP));
}

static void on_signal(void *self, int signal)
{
    if (signal == SIGHUP)
        on_hangup(self);
    else if (signal == EARLY_CTRL_C)
        request(self, SIGINT, NULL);
    else
        request(self, signal, cause_of(signal));
}

void stop_set_manner(struct stop *stop, struct engine_manner manner)
{
    signals_set_early_ctrl_c(stop->signals, manner.is_rolling);
    MUST(pthread_mutex_lock(&stop->lock));
    stop->hangup_limit = manner.hangup_limit;
    MUST(pthread_mutex_unlock(&stop->lock));
}

static struct stop_status read_status(struct stop *stop)
{
    MUST(pthread_mutex_lock(&stop->lock));
    struct stop_status status = stop->status;
    MUST(pthread_mutex_unlock(&stop->lock));
    return status;
}

struct stop_status stop_status(struct stop *stop)
{
    struct stop_status status = read_status(stop);
    if (status.stage == STOP_FINISHING && status.deadline && clock_steady_ms() >= status.deadline) {
        request(stop, SIGHUP, "out of time since the terminal went away");
        status = read_status(stop);
    }
    if (status.stage != STOP_FINISHING)
        status.deadline = 0;
    return status;
}

/* Returns when `fd` is readable, at `until`, or once there is a signal. */
static void wait_for_signal(const struct stop *stop, int fd, uint64_t until)
{
    struct pollfd waits[] = {{.fd = stop ? stop->signal_fd : -1, .events = POLLIN},
                             {.fd = fd, .events = POLLIN}};
    for (bool is_over = false; !is_over;) {
        uint64_t now = clock_steady_ms();
        uint64_t left = until > now ? until - now : 0;
        int timeout = !until ? -1 : left < INT_MAX ? (int)left : INT_MAX;
        is_over = poll(waits, COUNT_OF(waits), timeout) > 0 || timeout == 0;
    }
}

void stop_lose_reader(struct stop *stop)
{
    if (stop->had_terminal)
        wait_for_signal(stop, -1, clock_steady_ms() + SIGNAL_WAIT_MS);
    if (has_lost_terminal(stop))
        finish_without_terminal(stop);
    else if (!read_status(stop).signal)
        request(stop, SIGPIPE, cause_of(SIGPIPE));
}

void stop_after_failure(struct stop *stop)
{
    if (read_status(stop).stage != STOP_CANCELLING)
        request(stop, SIGTERM, "stopped, as another node has failed");
}

void stop_end_prompts(struct stop *stop)
{
    MUST(pthread_mutex_lock(&stop->lock));
    vault_stop_asking(stop->context->vault);
    if (stop->context->has_rounds && !stop->status.signal)
        vault_ask_again(stop->context->vault);
    MUST(pthread_mutex_unlock(&stop->lock));
}

int stop_wait(struct stop *stop, int fd, uint64_t until)
{
    wait_for_signal(stop, fd, until);
    if (!stop)
        return 0;
    MUST(pthread_mutex_lock(&stop->lock));
    int signal = stop->status.signal;
    if (signal == SIGINT) {
        MUST(eventfd_read(stop->signal_fd, &(eventfd_t){0}));
        stop->status = (struct stop_status){0};
        workers_cancel(stop->workers, NULL);
        vault_ask_again(stop->context->vault);
        signals_forget(stop->signals);
    }
    MUST(pthread_mutex_unlock(&stop->lock));
    return signal;
}

struct stop *stop_new(const struct engine_context *context, struct workers *workers,
                      struct error *err)
{
    struct stop *stop = alloc_zeroed(1, sizeof *stop);
    stop->context = context;
    stop->workers = workers;
    stop->had_terminal = terminal_is_attached();
    MUST(pthread_mutex_init(&stop->lock, NULL));
    stop->signal_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (stop->signal_fd < 0)
        error_system(err, errno, "cannot watch for signals");
    else
        stop->signals = signals_catch(on_signal, stop, err);
    if (stop->signals)
        return stop;
    stop_free(stop);
    return NULL;
}

void stop_free(struct stop *stop)
{
    if (!stop)
        return;
    signals_release(stop->signals);
    if (stop->signal_fd >= 0)
        close(stop->signal_fd);
    MUST(pthread_mutex_destroy(&stop->lock));
    free(stop);
}
