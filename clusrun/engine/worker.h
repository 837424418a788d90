/* A thread with a loop of its own, which owns the connections of its tasks. Any thread may call. */
#ifndef ENGINE_WORKER_H
#define ENGINE_WORKER_H

#include "clusrun/engine/attempt.h"

struct worker;

struct worker *worker_start(const struct workload *workload, struct error *err);
void worker_join(struct worker *worker); /* once its tasks have ended; frees it */

/* These return at once, and are carried out as attempt.h describes. */
void worker_begin(struct worker *worker, const struct task *task);
void worker_permit(struct worker *worker, const struct task *task, bool permitted);
void worker_nudge(struct worker *worker);

/* Later tasks too, until it is called with NULL. `cause` is a literal. */
void worker_cancel(struct worker *worker, const char *cause);

#endif
