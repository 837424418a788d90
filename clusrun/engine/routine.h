/*
 * What a task does once it is logged in and on record: by default the job's one command, else a
 * copy, a script or a round of checks. Selection, rolling rules, outcomes and the record are the
 * same for all. A routine keeps the promises of execution.h, and is usually made of executions.
 */
#ifndef ENGINE_ROUTINE_H
#define ENGINE_ROUTINE_H

#include "clusrun/engine/execution.h"

struct routine {
    /* Its plan is place->job->plan, which all threads share. `input` may be NULL. */
    void *(*start)(const struct place *place, struct input *input,
                   const struct execution_events *events, void *owner);
    void (*nudge)(void *self);
    void (*stop)(void *self, enum state state, const char *cause);
    void (*close)(void *self);
    void (*forgo)(const struct job *job); /* a task ended without a start; may be NULL */
    void (*free_plan)(void *plan);        /* may be NULL */
    unsigned descriptors_per_task;        /* the most that it holds open */
};

const struct routine *routine_of(const struct job *job);

#endif
