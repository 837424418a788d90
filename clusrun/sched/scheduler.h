/*
 * Decides when each task starts: the fanout, canaries, batches, pauses and the failure budget.
 * It does no I/O and reads no clock. Tasks are numbered from 0 and start in that order.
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

/* A pause with no batch size makes batches of the fanout. */
struct scheduler *scheduler_new(const struct rollout *rollout, size_t task_count);
void scheduler_free(struct scheduler *scheduler); /* accepts NULL */

/* Gives a task to start now, if there is one. */
bool scheduler_next(struct scheduler *scheduler, uint64_t now, size_t *task);

/* How many may start now, if the fanout is left aside. */
size_t scheduler_due(const struct scheduler *scheduler, uint64_t now);

/* A task that was given out has ended. */
void scheduler_done(struct scheduler *scheduler, size_t task, bool ok, uint64_t now);

void scheduler_halt(struct scheduler *scheduler); /* start no more */
enum halt scheduler_halted(const struct scheduler *scheduler);

/* When the pause under way ends, or 0. */
uint64_t scheduler_pause_end(const struct scheduler *scheduler);

size_t scheduler_started(const struct scheduler *scheduler);
size_t scheduler_running(const struct scheduler *scheduler);
bool scheduler_is_finished(const struct scheduler *scheduler); /* none runs, and none will */

#endif
