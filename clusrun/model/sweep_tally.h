/* How the tasks of a sweep went, in memory that does not grow with their number. */
#ifndef MODEL_SWEEP_TALLY_H
#define MODEL_SWEEP_TALLY_H

#include "clusrun/model/result.h"
#include "clusrun/model/sweep.h"
#include "common/buffer.h"

struct sweep_tally;

struct sweep_tally *sweep_tally_new(const struct sweep *sweep); /* each index starts as skipped */
void sweep_tally_free(struct sweep_tally *tally);               /* accepts NULL */

/* A task's result, at most once for each index; or, with no index, why the node dropped out. */
void sweep_tally_add(struct sweep_tally *tally, const char *node, const struct result *result);
void sweep_tally_explain_skipped(struct sweep_tally *tally, const char *reason); /* a literal */

size_t sweep_tally_total(const struct sweep_tally *tally);
size_t sweep_tally_count(const struct sweep_tally *tally, enum state state);

/* A line for each cause of failure and each remark, with its indexes and nodes. */
void sweep_tally_add_lines(struct buffer *out, const struct sweep_tally *tally, bool colored);

#endif
