/* The `plan` of the verb `run`. Only --script has more to do than the command. */
#ifndef VERBS_RUN_SCRIPT_H
#define VERBS_RUN_SCRIPT_H

#include "clusrun/run/plan.h"

bool plan_script(struct action_request *request, struct error *err);

#endif
