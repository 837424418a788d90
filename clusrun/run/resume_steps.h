/* Going on with a run that has steps, which may have been changed since it began. */
#ifndef RUN_RESUME_STEPS_H
#define RUN_RESUME_STEPS_H

#include "clusrun/run/run.h"

/*
 * The record knows a node's place as a number of steps done. Refuses steps among which that number
 * would mean another place, since a step would then be repeated or left out.
 */
bool resume_steps_check(const struct run *run, struct error *err);

/* Puts steps that were typed anew on record, so that a later `resume` goes on with those. */
bool resume_steps_record(const struct run *run, struct error *err);

#endif
