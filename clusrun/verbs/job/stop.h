/*
 * Runs a piece of shell text on every node that a job file holds,
 * to stop the job's processes there. It logs in to all but the first, takes a bounded time for
 * each, and cannot itself be stopped. It is ok if all confirm; else the error names those that did
 * not.
 * With no link in its place, it leaves the first node out. The job must hold at least two.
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
