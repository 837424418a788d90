/* Which trials each step runs, what it concludes, and how the steps share the time budget. */
#ifndef VERBS_TUNE_STEPS_H
#define VERBS_TUNE_STEPS_H

#include "clusrun/verbs/tune/tuning.h"

#define BUDGET_RAN_OUT "the time budget ran out"

/* How trials are run; a test puts a simulation here. A runner that cannot go on calls
 * tuning_give_up. */
struct trial_runner {
    /* One HPL across all nodes that take part. A `limit` is in milliseconds, and 0 is none. */
    struct hpl_result (*run_on_all)(void *self, struct problem problem, uint64_t limit);

    /* One HPL on each of them, all within `limit`. Fills in their `results`, by rank. */
    void (*run_on_each)(void *self, struct problem problem, uint64_t limit,
                        struct hpl_result *results);

    void (*announce)(void *self, const char *text);
    void (*trial_added)(void *self);
    uint64_t (*elapsed)(void *self); /* milliseconds */
    void *self;
};

/* Whether a typed grid fits the nodes. True while their ranks are not known. */
bool steps_check(const struct tuning *tuning, struct error *err);

/* Every node that takes part must have been surveyed, and there must be one. */
void steps_run(struct tuning *tuning, const struct trial_runner *runner);

#endif
