/*
 * Stops a job's processes, by running a piece of shell on every node that the job holds (two at
 * least). It uses the place's link for the first node, or leaves that out if the link is NULL, and
 * logs in to the others. It takes a bounded time for each node, and cannot itself be stopped.
 * It is ok if all nodes confirm; otherwise the error names those that did not.
 */
#ifndef VERBS_JOB_STOP_H
#define VERBS_JOB_STOP_H

#include "clusrun/action/action.h"
#include "clusrun/model/allocation.h"

struct job_stop_plan {
    char *piece;
    struct allocation held; /* borrowed */
};

extern const struct action_type job_stop_action;

#endif
