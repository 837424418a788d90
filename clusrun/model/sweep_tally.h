/* How the steps of a sweep went, in memory that does not grow with their number. */
#ifndef MODEL_SWEEP_TALLY_H
#define MODEL_SWEEP_TALLY_H

#include "clusrun/model/result.h"
#include "clusrun/model/sweep.h"
#include "common/buffer.h"

struct sweep_tally;

struct sweep_tally *sweep_tally_new(const struct sweep *sweep); /* every step starts as skipped */
void sweep_tally_free(struct sweep_tally *steps);               /* accepts NULL */

/* A step's result, at most once for each; or, with no index, why the node dropped out. */
void sweep_tally_add(struct sweep_tally *steps, const char *node, const struct result *result);
void sweep_tally_explain_skipped(struct sweep_tally *steps, const char *reason); /* a literal */

size_t sweep_tally_total(const struct sweep_tally *steps);
size_t sweep_tally_count(const struct sweep_tally *steps, enum state state);

/* A line for each kind of failure and remark, with its indexes and nodes. */
void sweep_tally_add_lines(struct buffer *out, const struct sweep_tally *steps, bool colored);

#endif
