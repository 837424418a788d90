/*
 * Which node starts next, in a round where each has one task: the scheduler's canaries and batches,
 * filled with the picker's nodes. It does no I/O and reads no clock.
 *
 * The canaries, and a batch that has a size, are chosen together when they begin, from what the
 * limits allow at once. So a batch may be smaller than its size; and if the canaries do not all
 * fit, the others follow before any batch. Without a size a batch is a whole stage (see picker.h),
 * whose nodes start as places become free.
 */
#ifndef SCHED_LINEUP_H
#define SCHED_LINEUP_H

#include "clusrun/model/batch.h"
#include "clusrun/sched/scheduler.h"

struct lineup;

/* `slots` is the scheduler's fanout. All that it is given must outlive it. */
struct lineup *lineup_new(const struct targets *targets, const struct round *round, size_t slots,
                          struct scheduler *scheduler);
void lineup_free(struct lineup *lineup);

/*
 * Whether a node may start now. If it is the first of a batch, `begun` is that batch until the next
 * call; else NULL.
 */
bool lineup_next(struct lineup *lineup, uint64_t now, size_t *rank, const struct batch **begun);

void lineup_end(struct lineup *lineup, uint64_t now, size_t rank, bool ok);

bool lineup_is_finished(const struct lineup *lineup); /* none runs, and none will */

/* Once it is finished: whether a wanted node never started, and the limit to blame or NULL. */
bool lineup_left_out(const struct lineup *lineup, size_t rank);
const char *lineup_why_not(struct lineup *lineup, size_t rank);

#endif
