/*
 * Runs a piece of shell text (the plan, as for piece_routine) on every node that a job file holds,
 * to stop the job's processes there. It logs in to all but the first, takes a bounded time for
 * each, and cannot itself be stopped. It is ok if all confirm; else the error names those that did
 * not.
 * With no link in its place, it leaves the first node out. The job must hold at least two.
 */
#ifndef ENGINE_JOB_STOP_H
#define ENGINE_JOB_STOP_H

#include "clusrun/engine/routine.h"

extern const struct routine job_stop_routine;

#endif
