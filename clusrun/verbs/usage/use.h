/* One stretch of time in which a run had some cores and GPUs. It borrows all it points to. */
#ifndef VERBS_USAGE_USE_H
#define VERBS_USAGE_USE_H

#include "clusrun/model/allocation.h"

struct use {
    const char *run_id;
    const char *user;
    const char *machine;
    const char *project; /* or NULL */
    bool has_index;      /* of a sweep, with this index */
    uint64_t index;
    size_t number;     /* of the attempt or the round */
    bool is_trial;     /* the number is that of a tuning's trial */
    int64_t started;   /* clock_wall_ms */
    uint64_t duration; /* milliseconds */
    const struct share *shares;
    size_t share_count;
};

/* What a plain command has: all of the node. Fails if its cores are not known. */
bool use_whole_node(const struct node *node, struct share *share, struct error *err);

#endif
