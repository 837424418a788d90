/* What a run is about to do, in words that are safe for a terminal. */
#ifndef RUN_PREVIEW_H
#define RUN_PREVIEW_H

#include "clusrun/run/run.h"
#include "common/buffer.h"

/* Appends whole lines: the command, the nodes and the rolling plan. */
void preview_run(struct buffer *out, const struct run *run);

char *preview_held(const struct allocation *held); /* like "10 slots on n[1-3]", to free() */

#endif
