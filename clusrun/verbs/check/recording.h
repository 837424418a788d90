/*
 * A check's record. `same` and `outlier` judge a node only once all have answered, so the results
 * go into it when a round has ended, and not as they come.
 */
#ifndef VERBS_CHECK_RECORDING_H
#define VERBS_CHECK_RECORDING_H

#include "clusrun/run/run.h"
#include "clusrun/verbs/check/matrix.h"

/* The check of `since`, which may be NULL, is not removed to make room for this one. */
bool recording_open(struct run *run, const struct since *since, struct error *err);

/* A round that is not whole, as after a signal, is nothing that --since may compare with. */
bool recording_add_round(struct run *run, const struct matrix *matrix, bool is_whole,
                         struct error *err);

#endif
