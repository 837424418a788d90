#include "clusrun/engine/signals.h"

#include "clusrun/engine/stall.h"
#include "common/alloc.h"
#include "common/clock.h"
#include "common/thread.h"
#include "common/timer.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>

/* timeout(1) and some supervisors send one signal twice, to the process and to its group. */
enum {
    DUPLICATE_MS = 50
};

static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};

struct signals {
    pthread_t thread;
    uv_loop_t loop;
    uv_async_t quit;
    uv_signal_t watches[COUNT_OF(numbers)];
    _Atomic uint64_t first_caught; /* when, or 0 */
    void (*caught)(void *owner, int signal);
    void *owner;

    pthread_t writer;
    struct timer *stall_timer;
    struct stall out, err;
};

static void check_for_stall(void *self)
{
    struct signals *signals = self;
    if (!atomic_load(&signals->first_caught))
        return;
    stall_check(&signals->out, &signals->err, signals->writer);
    timer_set(signals->stall_timer, STALL_CHECK_MS, check_for_stall);
}

static void on_signal(uv_signal_t *watch, int number)
{
    struct signals *signals = watch->data;
    uint64_t now = clock_steady_ms();
    uint64_t first = 0;
    if (atomic_compare_exchange_strong(&signals->first_caught, &first, now) || number == SIGHUP) {
        signals->caught(signals->owner, number);
        signals->out = signals->err = (struct stall){0};
        timer_set(signals->stall_timer, STALL_CHECK_MS, check_for_stall);
    } else if (now - first >= DUPLICATE_MS) {
        MUST(uv_signal_stop(watch));
        MUST(raise(number));
    }
}

void signals_forget(struct signals *signals)
{
    atomic_store(&signals->first_caught, 0);
}

static void on_quit(uv_async_t *quit)
{
    struct signals *signals = quit->data;
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        uv_close((uv_handle_t *)&signals->watches[i], NULL);
    timer_free(signals->stall_timer);
    uv_close((uv_handle_t *)quit, NULL);
}

static void *run_loop(void *self)
{
    struct signals *signals = self;
    MUST(uv_run(&signals->loop, UV_RUN_DEFAULT));
    return NULL;
}

struct signals *signals_catch(void (*caught)(void *owner, int signal), void *owner,
                              struct error *err)
{
    struct signals *signals = alloc_zeroed(1, sizeof *signals);
    int status = uv_loop_init(&signals->loop);
    if (status != 0) {
        free(signals);
        error_system(err, -status, "cannot watch for signals");
        return NULL;
    }
    signals->caught = caught;
    signals->owner = owner;
    signals->writer = pthread_self();
    signals->stall_timer = timer_new(&signals->loop, signals);
    MUST(uv_async_init(&signals->loop, &signals->quit, on_quit));
    signals->quit.data = signals;

    struct sigaction hangup;
    MUST(sigaction(SIGHUP, NULL, &hangup));
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        MUST(uv_signal_init(&signals->loop, &signals->watches[i]));
        signals->watches[i].data = signals;
        if (numbers[i] != SIGHUP || hangup.sa_handler != SIG_IGN)
            MUST(uv_signal_start(&signals->watches[i], on_signal, numbers[i]));
    }
    if (thread_start(&signals->thread, run_loop, signals, err))
        return signals;
    on_quit(&signals->quit);
    run_loop(signals);
    MUST(uv_loop_close(&signals->loop));
    free(signals);
    return NULL;
}

void signals_release(struct signals *signals)
{
    if (!signals)
        return;
    MUST(uv_async_send(&signals->quit));
    MUST(pthread_join(signals->thread, NULL));
    MUST(uv_loop_close(&signals->loop));
    free(signals);
}
