/*
 * Deals the steps of a sweep out to nodes. It does no I/O and reads no clock.
 *
 * A slot is first offered to a node, which logs in, and only then is given a step. So a node that
 * is down never holds one. Steps are numbered from 0, and the rolling rules count steps.
 */
#ifndef SCHED_SWEEPER_H
#define SCHED_SWEEPER_H

#include "clusrun/sched/scheduler.h"

struct sweeper;

enum {
    SWEEPER_PATIENCE_MS = 2000, /* a step is held back this long for a node that is logging in */
    SWEEPER_RETRY_MS = 30000
};

struct sweeper_plan {
    const struct rollout *rollout; /* its fanout is the most nodes in use */
    size_t step_count;
    const size_t *seats; /* by node: its most steps at once; 0 leaves it out */
    size_t node_count;
    size_t slots; /* the most steps at once, and the most seats that nodes may ever have used */
};

size_t sweeper_useful_slots(const struct sweeper_plan *plan); /* at least 1 */

struct sweeper *sweeper_new(const struct sweeper_plan *plan);
void sweeper_free(struct sweeper *sweeper);

/* Gives a node to log in to for the free slot, if there is one now. */
bool sweeper_offer(struct sweeper *sweeper, uint64_t now, size_t slot, size_t *node);

/* That has succeeded. Gives the slot its step, if one is left. */
bool sweeper_assign(struct sweeper *sweeper, uint64_t now, size_t slot, size_t *step);

enum step_end {
    STEP_OK,
    STEP_FAILED,
    STEP_UNSTARTED /* it goes to the next free slot; also for a slot that had none */
};

enum node_fault {
    FAULT_NONE,
    FAULT_PASSING, /* the node is tried again later, while others are at work */
    FAULT_LASTING
};

/* Frees the slot. A fault costs the node its idle seats; returns whether it has just dropped out.
 */
bool sweeper_end(struct sweeper *sweeper, uint64_t now, size_t slot, enum step_end end,
                 enum node_fault fault);

void sweeper_halt(struct sweeper *sweeper); /* start no more */
enum halt sweeper_halted(const struct sweeper *sweeper);

/* After an offer that gave nothing: when time alone may change that, or 0. */
uint64_t sweeper_wake_time(const struct sweeper *sweeper);

/* No step runs, and none will. Slots may still be logging in. */
bool sweeper_is_finished(const struct sweeper *sweeper);

#endif
