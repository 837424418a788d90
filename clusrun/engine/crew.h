/* The workers of a run. A node's tasks all go to the same one. Any thread may call. */
#ifndef ENGINE_CREW_H
#define ENGINE_CREW_H

#include "clusrun/engine/worker.h"

struct crew;

/* With fewer threads and a notice, if the system refuses some. */
struct crew *crew_start(const struct workload *workload, size_t threads, struct error *err);
void crew_join(struct crew *crew); /* once all tasks have ended; accepts NULL */

struct worker *crew_worker(const struct crew *crew, const struct task *task);
void crew_nudge(const struct crew *crew);
void crew_cancel(const struct crew *crew, const char *cause);

#endif
