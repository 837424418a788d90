/*
 * Checks as one step of a runbook. The step fails if a check is critical or unknown. A warning
 * leaves it ok, with a note. Each check that failed gets a line on stdout.
 *
 * Each node is judged when it gets there, so `same` and `outlier` are not applied.
 */
#ifndef VERBS_CHECK_STEP_H
#define VERBS_CHECK_STEP_H

#include "clusrun/run/plan.h"

/*
 * As a verb's `plan`, with each FILE or NAME in the manifest's arguments. It replaces `source` with
 * a digest of the checks. The action keeps nothing from one start to the next.
 */
bool check_plan_step(struct action_request *request, struct error *err);

#endif
