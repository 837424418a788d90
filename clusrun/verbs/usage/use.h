/* One stretch of time in which a run had some cores and GPUs. It borrows all it points to. */
#ifndef VERBS_USAGE_USE_H
#define VERBS_USAGE_USE_H

#include "clusrun/record/attempts.h"

struct use {
    const char *run_id;
    const char *user;
    const char *machine;
    const char *project; /* or NULL */
    const struct past_attempt *attempt;
    const struct share *shares;
    size_t share_count;
};

#endif
