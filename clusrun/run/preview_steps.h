/* A run's steps, for --dry-run and --confirm. Both do nothing for a run that has none. */
#ifndef RUN_PREVIEW_STEPS_H
#define RUN_PREVIEW_STEPS_H

#include "clusrun/run/run.h"

#include <jansson.h>

/* Appends whole lines: each step, where it runs, and for a resumed run where the nodes go on. */
void preview_steps(struct buffer *out, const struct run *run);

/* Adds `steps`: those that are left for one node. */
void preview_steps_json(json_t *object, const struct run *run, size_t rank);

#endif
