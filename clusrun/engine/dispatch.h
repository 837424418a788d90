/* The calling thread's part in a run: hands tasks to the workers, and their events to the sinks. */
#ifndef ENGINE_DISPATCH_H
#define ENGINE_DISPATCH_H

#include "clusrun/engine/attempt.h"
#include "clusrun/engine/engine.h"
#include "clusrun/engine/sinks.h"

/* As engine_run. It supplies the workload's mailbox and fanout itself. */
struct run_end dispatch_run(struct workload workload, struct sinks *sinks, struct tally *tally);

#endif
