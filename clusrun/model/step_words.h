/*
 * Where a node stands in a runbook, in words that are safe to show. `steps` has the names of the
 * runbook's `steps`, and is empty or NULL for a run that has none.
 */
#ifndef MODEL_STEP_WORDS_H
#define MODEL_STEP_WORDS_H

#include "clusrun/model/result.h"

/* Whether one of `steps` is not done. An `always` step that fails after them does not count. */
bool step_is_left(const struct result *result, const struct strlist *steps);

/* Whether the node has begun the steps and not finished them. */
bool step_is_part_way(const struct result *result, const struct strlist *steps);

/* As result_add_cause, but `at upgrade: exit 7` where a step is left. */
void step_add_cause(struct buffer *out, const struct result *result, const struct strlist *steps);

/* `done: drain, idle; not done: upgrade, undrain`. Of a long list it gives the ends. */
void step_add_progress(struct buffer *out, const struct result *result,
                       const struct strlist *steps);

#endif
