/* --failures-only: keeps the tasks that end ok from a format, and is silent if all of them do. */
#ifndef SINK_FAILURES_ONLY_H
#define SINK_FAILURES_ONLY_H

#include "clusrun/model/sink.h"

/* Takes the format over. It gets a task's output as the task ends, in the order that it came, and
 * no `start`. */
struct sink failures_only_around(struct sink format);

#endif
