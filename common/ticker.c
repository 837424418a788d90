#include "common/ticker.h"

#include "common/alloc.h"
#include "common/thread.h"

#include <stdlib.h>
#include <time.h>

struct ticker {
    uint64_t interval_ms;
    bool (*tick)(void *context);
    void *context;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t wake;
    bool must_end;
};

/* False if it is to end. */
static bool wait_for_tick(struct ticker *ticker)
{
    struct timespec due;
    MUST(clock_gettime(CLOCK_MONOTONIC, &due));
    uint64_t nanoseconds = (uint64_t)due.tv_nsec + ticker->interval_ms * 1000000;
    due.tv_sec += (time_t)(nanoseconds / 1000000000);
    due.tv_nsec = (long)(nanoseconds % 1000000000);
    MUST(pthread_mutex_lock(&ticker->lock));
    while (!ticker->must_end && pthread_cond_timedwait(&ticker->wake, &ticker->lock, &due) == 0)
        continue;
    bool goes_on = !ticker->must_end;
    MUST(pthread_mutex_unlock(&ticker->lock));
    return goes_on;
}

static void *run_thread(void *self)
{
    struct ticker *ticker = self;
    while (wait_for_tick(ticker) && ticker->tick(ticker->context))
        continue;
    return NULL;
}

static void release(struct ticker *ticker)
{
    MUST(pthread_cond_destroy(&ticker->wake));
    MUST(pthread_mutex_destroy(&ticker->lock));
    free(ticker);
}

struct ticker *ticker_start(uint64_t interval_ms, bool (*tick)(void *context), void *context,
                            struct error *err)
{
    struct ticker *ticker = alloc_zeroed(1, sizeof *ticker);
    *ticker = (struct ticker){.interval_ms = interval_ms, .tick = tick, .context = context};
    thread_init_condition(&ticker->wake);
    MUST(pthread_mutex_init(&ticker->lock, NULL));
    if (thread_start(&ticker->thread, run_thread, ticker, err))
        return ticker;
    release(ticker);
    return NULL;
}

void ticker_free(struct ticker *ticker)
{
    if (!ticker)
        return;
    MUST(pthread_mutex_lock(&ticker->lock));
    ticker->must_end = true;
    MUST(pthread_cond_signal(&ticker->wake));
    MUST(pthread_mutex_unlock(&ticker->lock));
    MUST(pthread_join(ticker->thread, NULL));
    release(ticker);
}
