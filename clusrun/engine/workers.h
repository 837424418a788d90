/*
 * The threads that run tasks. Each has its own loop and connections, and a node's tasks all go to
 * the same one. Any thread may call these; all but the first two only queue a request.
 */
#ifndef ENGINE_WORKERS_H
#define ENGINE_WORKERS_H

#include "clusrun/engine/attempt.h"

struct workers;

/* If the system refuses some threads, it keeps just one and gives a notice. NULL if it gets none.
 */
struct workers *workers_start(const struct engine_context *context, size_t count,
                              struct error *err);
void workers_join(struct workers *workers); /* once all tasks have ended; accepts NULL */

/* These lead to attempt_start, attempt_permit and attempt_nudge. */
void workers_begin(struct workers *workers, const struct task *task);
void workers_permit(struct workers *workers, const struct task *task, bool is_permitted);
void workers_nudge(struct workers *workers);

/* Cancels all tasks, and each later one until it is called with NULL. `cause` is a literal. */
void workers_cancel(struct workers *workers, const char *cause);

#endif
