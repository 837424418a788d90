#include "clusrun/engine/signals.h"

#include "common/alloc.h"
#include "common/timer.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>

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
    struct timer *timer;
    bool has_caught;
    void (*caught)(void *owner, int signal);
    void *owner;
};

static void let_through(void *self)
{
    struct signals *signals = self;
    MUST(uv_signal_stop(&signals->watches[WATCH_INT]));
    MUST(uv_signal_stop(&signals->watches[WATCH_TERM]));
}

static void on_signal(uv_signal_t *watch, int number)
{
    struct signals *signals = watch->data;
    if (signals->has_caught)
        return;
    signals->has_caught = true;
    signals->caught(signals->owner, number);
    timer_set(signals->timer, ECHO_MS, let_through);
}

static void on_quit(uv_async_t *quit)
{
    struct signals *signals = quit->data;
    for (size_t i = 0; i < WATCH_COUNT; i++)
        uv_close((uv_handle_t *)&signals->watches[i], NULL);
    timer_free(signals->timer);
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
    signals->timer = timer_new(&signals->loop, signals);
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
    MUST(pthread_create(&signals->thread, NULL, run, signals));
    return signals;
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
