/* A one-shot timer on a libuv loop that can be freed at any time, from its own event too. */
#ifndef COMMON_TIMER_H
#define COMMON_TIMER_H

#include <stdint.h>
#include <uv.h>

struct timer;

struct timer *timer_new(uv_loop_t *loop, void *owner);

/* Replaces what was set before. With 0 it fires from the loop, once the caller has returned. */
void timer_set(struct timer *timer, uint64_t milliseconds, void (*fire)(void *owner));
void timer_clear(struct timer *timer);
uint64_t timer_left(const struct timer *timer); /* of a timer that is set */
void timer_free(struct timer *timer);           /* accepts NULL */

/*
 * Frees the timer, and calls `release` on its owner from the loop afterwards. That lets an object
 * be closed inside one of its own events, while the code that raised the event still reads it.
 */
void timer_free_then(struct timer *timer, void (*release)(void *owner));

#endif
