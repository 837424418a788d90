/* From a job file to the action that carries it out. */
#ifndef VERBS_JOB_PLAN_H
#define VERBS_JOB_PLAN_H

#include "clusrun/run/plan.h"
#include "clusrun/verbs/job/jobfile.h"

/*
 * Sets the request's action, even on failure. Reads what is staged in, and checks where files
 * are staged out. Relative paths on this machine start at `origin`.
 */
bool job_plan(const struct jobfile *file, const char *origin, struct action_request *request,
              struct error *err);

#endif
