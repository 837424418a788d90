/* One node's way through the input, a piece at a time. It lives on that node's loop. */
#ifndef ACTION_FEED_H
#define ACTION_FEED_H

#include "clusrun/action/input.h"
#include "clusrun/action/process.h"

struct feed;

/* After `failed` the input is left open, since the node must not take a part for the whole. */
struct feed *feed_start(uv_loop_t *loop, struct input *input, struct process *process,
                        void (*failed)(void *owner, const char *cause), void *owner);
void feed_free(struct feed *feed); /* before the shell; accepts NULL */

bool feed_is_over(const struct feed *feed); /* nothing more will be written */

void feed_drained(struct feed *feed); /* the shell has taken the last piece */
void feed_retry(struct feed *feed);   /* the input may have more */

#endif
