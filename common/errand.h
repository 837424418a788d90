/* Blocking work done on libuv's thread pool, for an owner that may go away before it ends. */
#ifndef COMMON_ERRAND_H
#define COMMON_ERRAND_H

#include <uv.h>

struct errand;

/* `work` runs on another thread and may touch only `data`; the others run on the loop. */
struct errand_type {
    void (*work)(void *data);
    void (*done)(void *owner, void *data); /* unless abandoned; the errand is then over */
    void (*free)(void *data);              /* always, last */
};

struct errand *errand_start(uv_loop_t *loop, const struct errand_type *type, void *data,
                            void *owner);
void errand_abandon(struct errand *errand); /* accepts NULL */

#endif
