/* What a job is about to do, in words that are safe for a terminal. */
#ifndef CLI_PREVIEW_H
#define CLI_PREVIEW_H

#include "clusrun/model/job.h"
#include "common/buffer.h"

size_t preview_node_count(const struct job *job); /* those that will be started */

/* For a run on `count` nodes; 0 when it has no batches. */
size_t preview_batch_size(const struct rollout *rollout, size_t count);

/* Appends whole lines: the command, the nodes and the rolling plan. `directory` may be NULL. */
void preview_job(struct buffer *out, const struct job *job, const char *directory);

char *preview_held(const struct allocation *held); /* like "10 slots on n[1-3]", to free() */

#endif
