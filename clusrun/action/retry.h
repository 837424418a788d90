/*
 * An action that runs its command until that passes, with growing pauses, and logs in again as
 * often as it takes. It ends ok or failed, and passes no output on. It uses place->control.
 */
#ifndef ACTION_RETRY_H
#define ACTION_RETRY_H

#include "clusrun/action/action.h"

enum {
    RETRY_FIRST_PAUSE_MS = 250,
    RETRY_LONGEST_PAUSE_MS = 5000
};

/* The action's plan. Unlike other plans it belongs to one task, and the action updates it. */
struct retry {
    uint64_t deadline;      /* by the loop's clock; 0 allows a single try */
    uint64_t delay;         /* before the first try */
    bool must_log_in;       /* before the next try */
    bool logs_in_each_time; /* else only after a try that broke the link */

    /* If given, an ok try passes only if this accepts its stdout. It sets `obstacle` if not. */
    bool (*accept)(void *context, const char *output);
    void *context;

    struct error obstacle; /* why the latest try did not pass */
    bool was_sent;         /* some try has reached the node */
    bool may_be_running;   /* the stop of some try was not confirmed */
};

extern const struct action_type retry_action;

#endif
