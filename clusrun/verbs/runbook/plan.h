/* --runbook, for the verb `run`. Both fit struct verb. */
#ifndef VERBS_RUNBOOK_PLAN_H
#define VERBS_RUNBOOK_PLAN_H

#include "clusrun/run/plan.h"

/* Adds those of the runbook's `options` that the call has not decided, if --runbook was typed. */
bool runbook_add_defaults(const struct invocation *call, struct error *err);

bool runbook_plan(struct action_request *request, struct error *err);

#endif
