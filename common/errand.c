/* libuv's own pool is not used: it aborts the program when the system refuses it a thread. */
#include "common/errand.h"

#include "common/alloc.h"
#include "common/thread.h"

#include <stdlib.h>
#include <sys/queue.h>

enum {
    MOST_THREADS = 16,
    USUAL_LOOPS = 8, /* each has a pool, and they share the allowance */
};

TAILQ_HEAD(errand_list, errand);

struct errand_pool {
    uv_async_t wake;
    size_t users; /* errands and holds */
    pthread_t threads[MOST_THREADS];
    size_t thread_count;
    size_t thread_limit;
    void (*closed)(void *owner); /* or NULL */
    void *owner;

    pthread_mutex_t lock; /* over the rest */
    pthread_cond_t has_work;
    struct errand_list waiting;
    struct errand_list finished;
    size_t unfinished;
    bool closing;
};

struct errand {
    TAILQ_ENTRY(errand) entry;
    struct errand_pool *pool;
    bool is_waiting;
    const struct errand_type *type;
    void *data;
    void *owner;
};

/* This and the next two are called with the lock held. */
static void leave_queue(struct errand *errand)
{
    TAILQ_REMOVE(&errand->pool->waiting, errand, entry);
    errand->is_waiting = false;
}

static void finish(struct errand *errand)
{
    struct errand_pool *pool = errand->pool;
    TAILQ_INSERT_TAIL(&pool->finished, errand, entry);
    pool->unfinished--;
    MUST(uv_async_send(&pool->wake));
}

static bool work_on_next(struct errand_pool *pool)
{
    struct errand *errand = TAILQ_FIRST(&pool->waiting);
    if (!errand)
        return false;
    leave_queue(errand);
    MUST(pthread_mutex_unlock(&pool->lock));
    errand->type->work(errand->data);
    MUST(pthread_mutex_lock(&pool->lock));
    finish(errand);
    return true;
}

static void *run_thread(void *self)
{
    struct errand_pool *pool = self;
    MUST(pthread_mutex_lock(&pool->lock));
    while (!pool->closing)
        if (!work_on_next(pool))
            MUST(pthread_cond_wait(&pool->has_work, &pool->lock));
    MUST(pthread_mutex_unlock(&pool->lock));
    return NULL;
}

/* Errands that end meanwhile wake the loop again, so a stream of them cannot starve its sockets. */
static void on_wake(uv_async_t *wake)
{
    struct errand_pool *pool = wake->data;
    struct errand_list finished = TAILQ_HEAD_INITIALIZER(finished);
    MUST(pthread_mutex_lock(&pool->lock));
    while (!pool->thread_count && work_on_next(pool))
        continue;
    TAILQ_CONCAT(&finished, &pool->finished, entry);
    MUST(pthread_mutex_unlock(&pool->lock));

    struct errand *next = NULL;
    for (struct errand *errand = TAILQ_FIRST(&finished); errand; errand = next) {
        next = TAILQ_NEXT(errand, entry);
        if (errand->owner)
            errand->type->done(errand->owner, errand->data);
        if (errand->type->free)
            errand->type->free(errand->data);
        free(errand);
        errand_pool_release(pool);
    }
}

struct errand_pool *errand_pool_new(uv_loop_t *loop, void (*closed)(void *owner), void *owner)
{
    struct errand_pool *pool = alloc_zeroed(1, sizeof *pool);
    MUST(uv_async_init(loop, &pool->wake, on_wake));
    pool->wake.data = pool;
    pool->users = 1;
    pool->closed = closed;
    pool->owner = owner;
    pool->thread_limit =
        (thread_allowance((size_t)MOST_THREADS * USUAL_LOOPS) + USUAL_LOOPS - 1) / USUAL_LOOPS;
    MUST(pthread_mutex_init(&pool->lock, NULL));
    MUST(pthread_cond_init(&pool->has_work, NULL));
    TAILQ_INIT(&pool->waiting);
    TAILQ_INIT(&pool->finished);
    return pool;
}

struct errand_pool *errands_hold(uv_loop_t *loop)
{
    struct errand_pool *pool = loop->data;
    if (pool)
        pool->users++;
    else
        loop->data = pool = errand_pool_new(loop, NULL, NULL);
    return pool;
}

static void free_pool(uv_handle_t *wake)
{
    struct errand_pool *pool = wake->data;
    MUST(pthread_cond_destroy(&pool->has_work));
    MUST(pthread_mutex_destroy(&pool->lock));
    if (pool->closed)
        pool->closed(pool->owner);
    free(pool);
}

void errand_pool_release(struct errand_pool *pool)
{
    if (--pool->users)
        return;
    MUST(pthread_mutex_lock(&pool->lock));
    pool->closing = true;
    MUST(pthread_cond_broadcast(&pool->has_work));
    MUST(pthread_mutex_unlock(&pool->lock));
    for (size_t i = 0; i < pool->thread_count; i++)
        MUST(pthread_join(pool->threads[i], NULL));
    if (pool->wake.loop->data == pool)
        pool->wake.loop->data = NULL;
    uv_close((uv_handle_t *)&pool->wake, free_pool);
}

void errands_release(uv_loop_t *loop)
{
    errand_pool_release(loop->data);
}

struct errand *errand_start(uv_loop_t *loop, const struct errand_type *type, void *data,
                            void *owner)
{
    struct errand *errand = errand_start_in(errands_hold(loop), type, data, owner);
    errands_release(loop);
    return errand;
}

struct errand *errand_start_in(struct errand_pool *pool, const struct errand_type *type, void *data,
                               void *owner)
{
    pool->users++;
    struct errand *errand = alloc_zeroed(1, sizeof *errand);
    *errand = (struct errand){
        .pool = pool, .is_waiting = true, .type = type, .data = data, .owner = owner};
    MUST(pthread_mutex_lock(&pool->lock));
    TAILQ_INSERT_TAIL(&pool->waiting, errand, entry);
    bool lacks_thread = ++pool->unfinished > pool->thread_count;
    MUST(pthread_mutex_unlock(&pool->lock));
    MUST(pthread_cond_signal(&pool->has_work));

    struct error unused;
    if (lacks_thread && pool->thread_count < pool->thread_limit &&
        thread_start(&pool->threads[pool->thread_count], run_thread, pool, &unused))
        pool->thread_count++;
    if (!pool->thread_count)
        MUST(uv_async_send(&pool->wake));
    return errand;
}

void errand_abandon(struct errand *errand)
{
    if (!errand)
        return;
    errand->owner = NULL;
    MUST(pthread_mutex_lock(&errand->pool->lock));
    if (errand->is_waiting) {
        leave_queue(errand);
        finish(errand);
    }
    MUST(pthread_mutex_unlock(&errand->pool->lock));
}
