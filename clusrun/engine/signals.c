#include "clusrun/engine/signals.h"

#include "clusrun/engine/stall.h"
#include "common/alloc.h"
#include "common/clock.h"
#include "common/thread.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <uv.h>

/* timeout(1) and some supervisors send one signal twice, to the process and to its group. */
enum {
    ECHO_MS = 50
};

enum {
    WATCH_INT,
    WATCH_TERM,
    WATCH_HUP,
    WATCH_COUNT
};

struct signals {
    pthread_t thread;
    uv_loop_t loop;
    uv_async_t quit;
    uv_signal_t watches[WATCH_COUNT];
    struct stall *stall;
    _Atomic uint64_t first_caught; /* when, or 0 */
    void (*caught)(void *owner, int signal);
    void *owner;
};

static bool is_stopping(void *self)
{
    const struct signals *signals = self;
    return atomic_load(&signals->first_caught) != 0;
}

static void on_signal(uv_signal_t *watch, int number)
{
    struct signals *signals = watch->data;
    uint64_t now = clock_steady_ms();
    uint64_t first = 0;
    if (atomic_compare_exchange_strong(&signals->first_caught, &first, now) || number == SIGHUP) {
        signals->caught(signals->owner, number);
        stall_watch(signals->stall, is_stopping, signals);
    } else if (now - first >= ECHO_MS) {
        MUST(uv_signal_stop(watch));
        MUST(raise(number));
    }
}

void signals_forgive(struct signals *signals)
{
    atomic_store(&signals->first_caught, 0);
}

static void on_quit(uv_async_t *quit)
{
    struct signals *signals = quit->data;
    for (size_t i = 0; i < WATCH_COUNT; i++)
        uv_close((uv_handle_t *)&signals->watches[i], NULL);
    stall_free(signals->stall);
    uv_close((uv_handle_t *)quit, NULL);
}

static void *run(void *self)
{
    struct signals *signals = self;
    MUST(uv_run(&signals->loop, UV_RUN_DEFAULT));
    return NULL;
}

struct signals *signals_catch(void (*caught)(void *owner, int signal), void *owner,
                              struct error *err)
{
    static const int numbers[] = {
        [WATCH_INT] = SIGINT, [WATCH_TERM] = SIGTERM, [WATCH_HUP] = SIGHUP};
    struct signals *signals = alloc_zeroed(1, sizeof *signals);
    int status = uv_loop_init(&signals->loop);
    if (status != 0) {
        free(signals);
        error_system(err, -status, "cannot watch for signals");
        return NULL;
    }
    signals->caught = caught;
    signals->owner = owner;
    signals->stall = stall_new(&signals->loop);
    MUST(uv_async_init(&signals->loop, &signals->quit, on_quit));
    signals->quit.data = signals;

    struct sigaction hangup;
    MUST(sigaction(SIGHUP, NULL, &hangup));
    for (size_t i = 0; i < WATCH_COUNT; i++) {
        MUST(uv_signal_init(&signals->loop, &signals->watches[i]));
        signals->watches[i].data = signals;
        if (i != WATCH_HUP || hangup.sa_handler != SIG_IGN)
            MUST(uv_signal_start(&signals->watches[i], on_signal, numbers[i]));
    }
    if (thread_start(&signals->thread, run, signals, err))
        return signals;
    on_quit(&signals->quit);
    run(signals);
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
