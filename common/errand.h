/*
 * Blocking work done on other threads, for an owner that may go away before it ends. Each loop has
 * a few threads for it, which are found through the loop's `data`; that must start as NULL. Where
 * the system refuses every thread, the work is done on the loop.
 */
#ifndef COMMON_ERRAND_H
#define COMMON_ERRAND_H

#include <uv.h>

struct errand;
struct errand_pool;

/* `work` runs on another thread and may touch only `data`; the others run on the loop. */
struct errand_type {
    void (*work)(void *data);
    void (*done)(void *owner, void *data); /* unless abandoned; the errand is then over */
    void (*free)(void *data);              /* always, last; may be NULL */
};

struct errand *errand_start(uv_loop_t *loop, const struct errand_type *type, void *data,
                            void *owner);
void errand_abandon(struct errand *errand); /* accepts NULL; work that has begun is finished */

/* Between these two, idle threads wait for more work instead of ending, and the loop runs on. */
struct errand_pool *errands_hold(uv_loop_t *loop); /* returns the loop's own pool */
void errands_release(uv_loop_t *loop);

/*
 * Threads apart from the loop's own, so that work which hangs there holds up no other. `closed`
 * comes from the loop once the pool has been released and the last of its errands has ended.
 */
struct errand_pool *errand_pool_new(uv_loop_t *loop, void (*closed)(void *owner), void *owner);
void errand_pool_release(struct errand_pool *pool);

struct errand *errand_start_in(struct errand_pool *pool, const struct errand_type *type, void *data,
                               void *owner);

#endif
