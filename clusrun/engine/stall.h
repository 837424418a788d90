/*
 * Lets a run that was told to stop reach its end although nobody reads stdout or stderr. Once one
 * of them has been full and unread for some seconds, it is made a closed pipe, so the write that
 * waits fails. A reader that is only slow gets everything.
 */
#ifndef ENGINE_STALL_H
#define ENGINE_STALL_H

#include <stdbool.h>
#include <uv.h>

struct stall;

/* Call it on the thread that writes, before another thread runs `loop`. */
struct stall *stall_new(uv_loop_t *loop);

/* These two are for the loop's thread. The watch ends when `is_stopping` says no. */
void stall_watch(struct stall *stall, bool (*is_stopping)(void *owner), void *owner);
void stall_free(struct stall *stall);

#endif
