/*
 * Blocking work done on other threads, for an owner that may go away before it ends. Each loop has
 * a few threads for it, which are found through the loop's `data`; that must start as NULL. Where
 * the system refuses every thread, the work is done on the loop.
 */
#ifndef COMMON_ERRAND_H
#define COMMON_ERRAND_H

#include <uv.h>

struct errand;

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
void errands_hold(uv_loop_t *loop);
void errands_release(uv_loop_t *loop);

#endif
