#include "clusrun/engine/stop.h"

#include "clusrun/engine/signals.h"
#include "common/alloc.h"
#include "common/clock.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

struct stop {
    const struct engine_context *context;
    struct workers *workers;
    struct signals *signals;

    pthread_mutex_t lock; /* keeps a request and its undoing from overlapping */
    atomic_int signal;
    int signal_fd; /* readable while `signal` is not 0 */
};

static const char *cause_of(int signal)
{
    return signal == SIGINT    ? "interrupted"
           : signal == SIGTERM ? "stopped by SIGTERM"
           : signal == SIGHUP  ? "stopped by SIGHUP"
                               : "stopped, as the reader of the output left";
}

void stop_request(struct stop *stop, int signal)
{
    MUST(pthread_mutex_lock(&stop->lock));
    if (!stop->signal) {
        stop->signal = signal;
        workers_cancel(stop->workers, cause_of(signal));
        /* Only prompts end. The agent stays in use, since stopping a task may take a new login. */
        vault_stop_asking(stop->context->vault);
        mailbox_interrupt(stop->context->mailbox);
        MUST(eventfd_write(stop->signal_fd, 1));
    } else if (signal == SIGHUP) {
        stop->signal = signal; /* it must not be forgotten together with an earlier SIGINT */
    }
    MUST(pthread_mutex_unlock(&stop->lock));
}

int stop_signal(struct stop *stop)
{
    return stop->signal;
}

void stop_end_prompts(struct stop *stop)
{
    MUST(pthread_mutex_lock(&stop->lock));
    vault_stop_asking(stop->context->vault);
    if (stop->context->has_rounds && !stop->signal)
        vault_ask_again(stop->context->vault);
    MUST(pthread_mutex_unlock(&stop->lock));
}

int stop_wait(struct stop *stop, int fd, uint64_t until)
{
    struct pollfd waits[] = {{.fd = stop ? stop->signal_fd : -1, .events = POLLIN},
                             {.fd = fd, .events = POLLIN}};
    for (bool is_over = false; !is_over;) {
        uint64_t now = clock_steady_ms();
        uint64_t left = until > now ? until - now : 0;
        int timeout = !until ? -1 : left < INT_MAX ? (int)left : INT_MAX;
        is_over = poll(waits, COUNT_OF(waits), timeout) > 0 || timeout == 0;
    }
    if (!stop)
        return 0;
    MUST(pthread_mutex_lock(&stop->lock));
    int signal = stop->signal;
    if (signal == SIGINT) {
        MUST(eventfd_read(stop->signal_fd, &(eventfd_t){0}));
        stop->signal = 0;
        workers_cancel(stop->workers, NULL);
        vault_ask_again(stop->context->vault);
        signals_forget(stop->signals);
    }
    MUST(pthread_mutex_unlock(&stop->lock));
    return signal;
}

static void on_signal(void *self, int signal)
{
    stop_request(self, signal);
}

struct stop *stop_new(const struct engine_context *context, struct workers *workers,
                      struct error *err)
{
    struct stop *stop = alloc_zeroed(1, sizeof *stop);
    stop->context = context;
    stop->workers = workers;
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
