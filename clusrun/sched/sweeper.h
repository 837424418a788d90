/*
 * Chooses the node for each index of a sweep. It does no I/O and reads no clock.
 *
 * A free slot first gets a node, and only gets an index once the login has succeeded. So an index
 * never waits for a node that is down. The round's fanout limits the nodes in use, and its other
 * rolling rules count indexes.
 */
#ifndef SCHED_SWEEPER_H
#define SCHED_SWEEPER_H

#include "clusrun/sched/scheduler.h"

struct sweeper;

enum {
    SWEEPER_PATIENCE_MS = 2000, /* an index is reserved this long for a node that is logging in */
    SWEEPER_RETRY_MS = 30000    /* until a node that was unreachable is tried again */
};

size_t sweeper_useful_slots(const struct targets *targets,
                            const struct round *round); /* 1 or more */

/*
 * `slots` limits both the tasks at once and the slots that all nodes keep connections for. It is
 * also the fanout of the scheduler, which must outlive the sweeper, as must the round.
 */
struct sweeper *sweeper_new(const struct targets *targets, const struct round *round, size_t slots,
                            struct scheduler *scheduler);
void sweeper_free(struct sweeper *sweeper);

/* Gives the free slot a node to log in to, if there is one now. */
bool sweeper_next_node(struct sweeper *sweeper, uint64_t now, size_t slot, size_t *rank);

/* The slot's login has succeeded. Gives it the position of an index, if one may start. */
bool sweeper_next_index(struct sweeper *sweeper, uint64_t now, size_t slot, size_t *position);

/*
 * Frees the slot. Unless its index `has_run`, that goes to the next slot that logs in. A node that
 * is unreachable, untrusted or denied loses its idle slots. Returns whether it has just dropped
 * out.
 */
bool sweeper_end(struct sweeper *sweeper, uint64_t now, size_t slot, bool has_run,
                 enum state state);

/* After sweeper_next_node gave nothing: when time alone may change that, or 0. */
uint64_t sweeper_wake_time(const struct sweeper *sweeper);

/* No index runs, and none will. Slots may still be logging in. */
bool sweeper_is_finished(const struct sweeper *sweeper);

#endif
