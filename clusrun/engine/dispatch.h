/* The calling thread's part in a round: hands tasks to the workers, and their events to sinks. */
#ifndef ENGINE_DISPATCH_H
#define ENGINE_DISPATCH_H

#include "clusrun/engine/stop.h"
#include "clusrun/sched/schedule.h"

/* Returns when the schedule is finished and no task is under way. */
void dispatch_run(struct engine_context *context, struct workers *workers, struct stop *stop,
                  struct schedule *schedule, struct sinks *sinks);

#endif
