/*
 * Decides when the next task may start: the fanout, canaries, batches, pauses and the failure
 * budget. It does no I/O and reads no clock. It only counts tasks: the caller picks them.
 */
#ifndef SCHED_SCHEDULER_H
#define SCHED_SCHEDULER_H

#include "clusrun/model/round.h"

struct scheduler;

enum halt {
    HALT_NONE,
    HALT_CANARY,
    HALT_BUDGET,
    HALT_ASKED
};

struct scheduler *scheduler_new(const struct rollout *rollout, size_t task_count);
void scheduler_free(struct scheduler *scheduler); /* accepts NULL */

/* Whether a task may start now. If so, it counts as running until scheduler_done. */
bool scheduler_start(struct scheduler *scheduler, uint64_t now);
void scheduler_done(struct scheduler *scheduler, bool ok, uint64_t now);

/*
 * While no task runs: the batch is over, even if it is not full, and the pause begins. The canaries
 * cannot be cut short in this way.
 */
void scheduler_end_batch(struct scheduler *scheduler, uint64_t now);

/* How many may start now, were it not for the fanout. */
size_t scheduler_due(const struct scheduler *scheduler, uint64_t now);

/* Starts no more. The first reason stays. */
void scheduler_halt(struct scheduler *scheduler, enum halt reason);
enum halt scheduler_halted(const struct scheduler *scheduler);

/* When the pause under way ends, or 0. */
uint64_t scheduler_pause_end(const struct scheduler *scheduler);

bool scheduler_is_finished(const struct scheduler *scheduler); /* none runs, and none will */

#endif
