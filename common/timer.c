#include "common/timer.h"

#include "common/alloc.h"

#include <stdlib.h>

struct timer {
    uv_timer_t handle;
    void (*call)(void *owner);
    void *owner;
};

static void on_time(uv_timer_t *handle)
{
    struct timer *timer = handle->data;
    timer->call(timer->owner);
}

static void on_closed(uv_handle_t *handle)
{
    struct timer *timer = handle->data;
    if (timer->call)
        timer->call(timer->owner);
    free(timer);
}

struct timer *timer_new(uv_loop_t *loop, void *owner)
{
    struct timer *timer = alloc_zeroed(1, sizeof *timer);
    MUST(uv_timer_init(loop, &timer->handle));
    timer->handle.data = timer;
    timer->owner = owner;
    return timer;
}

void timer_set(struct timer *timer, uint64_t milliseconds, void (*fire)(void *owner))
{
    /* The loop's own clock is as old as the current turn, which is long when many nodes are busy.
     */
    if (milliseconds)
        uv_update_time(timer->handle.loop);
    timer->call = fire;
    MUST(uv_timer_start(&timer->handle, on_time, milliseconds, 0));
}

void timer_clear(struct timer *timer)
{
    MUST(uv_timer_stop(&timer->handle));
}

uint64_t timer_left(const struct timer *timer)
{
    return uv_timer_get_due_in(&timer->handle);
}

void timer_free(struct timer *timer)
{
    if (timer)
        timer_free_then(timer, NULL);
}

void timer_free_then(struct timer *timer, void (*release)(void *owner))
{
    timer->call = release;
    uv_close((uv_handle_t *)&timer->handle, on_closed);
}
