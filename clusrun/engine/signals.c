#include "clusrun/engine/signals.h"

#include "clusrun/engine/stall.h"
#include "common/alloc.h"
#include "common/clock.h"
#include "common/process.h"
#include "common/thread.h"
#include "common/timer.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

/* timeout(1) and some supervisors send one signal twice, to the process and to its group. */
enum {
    DUPLICATE_MS = 50
};

/* libuv does not tell who sent a signal, so our own handler passes SIGINT on as one of these. */
#define TYPED_SIGINT SIGRTMIN
#define SENT_SIGINT (SIGRTMIN + 1)
#define LEADER_SIGINT (SIGRTMIN + 2) /* sent by the leader of our session */

enum {
    WATCH_COUNT = 5
};

struct signals {
    pthread_t thread;
    uv_loop_t loop;
    uv_async_t quit;
    uv_signal_t watches[WATCH_COUNT];
    _Atomic uint64_t first_caught; /* when, or 0 */
    _Atomic uint64_t early_caught; /* likewise, for EARLY_CTRL_C */
    atomic_bool has_early_ctrl_c;
    bool has_caught_hangup;
    void (*caught)(void *owner, int signal);
    void *owner;

    pthread_t writer;
    struct timer *stall_timer;
    struct stall out, err;
};

static void check_for_stall(void *self)
{
    struct signals *signals = self;
    if (!atomic_load(&signals->first_caught) && !signals->has_caught_hangup)
        return;
    stall_check(&signals->out, &signals->err, signals->writer);
    timer_set(signals->stall_timer, STALL_CHECK_MS, check_for_stall);
}

/* A password prompt reads Ctrl-C as a key, and then sends the signal from this process. */
static void pass_on(int number, siginfo_t *origin, void *context)
{
    (void)number;
    (void)context;
    int saved = errno;
    bool is_typed = origin->si_code == SI_KERNEL || origin->si_pid == getpid();
    bool is_from_leader = origin->si_pid == getsid(0);
    (void)kill(getpid(), is_typed ? TYPED_SIGINT : is_from_leader ? LEADER_SIGINT : SENT_SIGINT);
    errno = saved;
}

/* In a pipeline, a sudo that has given us our own terminal gets the Ctrl-C, and sends it on. */
static bool was_typed(int watched)
{
    struct process_facts outermost;
    return watched == TYPED_SIGINT ||
           (watched == LEADER_SIGINT && process_find_outermost(&outermost) && outermost.is_sudo);
}

static void report(struct signals *signals, int number)
{
    signals->caught(signals->owner, number);
    signals->out = signals->err = (struct stall){0};
    timer_set(signals->stall_timer, STALL_CHECK_MS, check_for_stall);
}

static void on_signal(uv_signal_t *watch, int watched)
{
    struct signals *signals = watch->data;
    int number = watched >= TYPED_SIGINT ? SIGINT : watched;
    uint64_t now = clock_steady_ms();
    uint64_t first = atomic_load(&signals->first_caught);
    uint64_t early = atomic_load(&signals->early_caught);
    if (number == SIGINT && early && now - early < DUPLICATE_MS)
        return;
    if (number == SIGHUP) {
        signals->has_caught_hangup = true;
        report(signals, number);
    } else if (signals->has_early_ctrl_c && !early && !first && was_typed(watched)) {
        atomic_store(&signals->early_caught, now);
        signals->caught(signals->owner, EARLY_CTRL_C);
    } else if (!first) {
        atomic_store(&signals->first_caught, now);
        report(signals, number);
    } else if (now - first >= DUPLICATE_MS) {
        (void)signal(number, SIG_DFL);
        MUST(raise(number));
    }
}

void signals_set_early_ctrl_c(struct signals *signals, bool is_wanted)
{
    signals->has_early_ctrl_c = is_wanted;
}

void signals_forget(struct signals *signals)
{
    atomic_store(&signals->first_caught, 0);
    atomic_store(&signals->early_caught, 0);
}

static void on_quit(uv_async_t *quit)
{
    struct signals *signals = quit->data;
    (void)signal(SIGINT, SIG_DFL);
    for (size_t i = 0; i < WATCH_COUNT; i++)
        uv_close((uv_handle_t *)&signals->watches[i], NULL);
    if (signals->has_caught_hangup)
        (void)signal(SIGHUP, SIG_IGN); /* the shell and the kernel may each send another */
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

    const int numbers[WATCH_COUNT] = {TYPED_SIGINT, SENT_SIGINT, LEADER_SIGINT, SIGTERM, SIGHUP};
    struct sigaction hangup;
    MUST(sigaction(SIGHUP, NULL, &hangup));
    for (size_t i = 0; i < WATCH_COUNT; i++) {
        MUST(uv_signal_init(&signals->loop, &signals->watches[i]));
        signals->watches[i].data = signals;
        if (numbers[i] != SIGHUP || hangup.sa_handler != SIG_IGN)
            MUST(uv_signal_start(&signals->watches[i], on_signal, numbers[i]));
    }
    struct sigaction interrupt = {.sa_sigaction = pass_on, .sa_flags = SA_SIGINFO | SA_RESTART};
    MUST(sigaction(SIGINT, &interrupt, NULL));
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
