/*
 * One step of a runbook on one node. A try logs in if it has to, asks the step's conditions, puts
 * the step on record, and runs its action with any wait for the node. With `retry_for`, tries
 * follow each other until one is ok.
 */
#ifndef ACTION_STEP_H
#define ACTION_STEP_H

#include "clusrun/action/sequence.h"
#include "clusrun/action/wait.h"

enum step_condition {
    STEP_IF,
    STEP_UNLESS,
    STEP_CONDITION_COUNT
};

/* A plain value that all tasks share. It borrows its strings. */
struct step {
    const char *name;
    const char *title; /* what --dry-run shows as its command */
    enum when when;    /* for `steps`, `on_failure` and `always` in turn */
    struct action action;
    struct input *input;   /* its own stdin, or NULL for the run's */
    const char *directory; /* where it runs on this machine; NULL if it runs on the node */
    const char *conditions[STEP_CONDITION_COUNT]; /* commands; each may be NULL */
    struct wait_options wait;
    uint64_t retry_for;   /* milliseconds */
    bool changes_nothing; /* so it is safe to run again, however it has ended */
};

const char *step_condition_name(enum step_condition condition);
bool step_is_durable(const struct step *step, const struct targets *targets);

/* The plan of step_action. Unlike other plans it belongs to one task, and the action updates it. */
struct step_call {
    const struct step *step;
    const struct result *earlier; /* of this step in an earlier try, if in doubt or waiting */
    bool has_run_before;          /* it was sent before this `resume`, and did not end ok */
    bool follows_failure;         /* of an earlier step */
    bool is_tried_once;           /* whatever `retry_for` says */

    /* As record_step in place.h. Without being stored, the step is not sent. */
    void (*record)(void *context, const struct result *so_far,
                   void (*on_recorded)(void *asker, bool is_stored), void *asker);
    void *context;

    bool was_needless; /* a condition has left it out */
};

/*
 * Runs with its own `command` in place of that of the step's action. It uses place->control, logs
 * in when place->link is NULL, and logs out of a link that it has found broken.
 */
extern const struct action_type step_action;

#endif
