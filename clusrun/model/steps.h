/* How the steps of a sweep went, in memory that does not grow with their number. */
#ifndef MODEL_STEPS_H
#define MODEL_STEPS_H

#include "clusrun/model/result.h"
#include "clusrun/model/sweep.h"
#include "common/buffer.h"

struct steps;

struct steps *steps_new(const struct sweep *sweep); /* every step starts as skipped */
void steps_free(struct steps *steps);               /* accepts NULL */

/* A step's result, at most once for each; or, with no index, why the node dropped out. */
void steps_add(struct steps *steps, const char *node, const struct result *result);
void steps_explain_skipped(struct steps *steps, const char *reason); /* a literal */

size_t steps_total(const struct steps *steps);
size_t steps_count(const struct steps *steps, enum state state);

/* A line for each kind of failure and remark, with its indexes and nodes. */
void steps_add_lines(struct buffer *out, const struct steps *steps, bool colored);

#endif
