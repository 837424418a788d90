/* The calling thread's part in a round: hands tasks to the workers, and their events to sinks. */
#ifndef ENGINE_DISPATCH_H
#define ENGINE_DISPATCH_H

#include "clusrun/engine/agenda.h"
#include "clusrun/engine/station.h"

/* Returns when the agenda is finished and no task is under way. */
void dispatch_run(struct station *station, struct agenda *agenda, struct sinks *sinks);

#endif
