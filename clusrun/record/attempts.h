/* Every time that a run's command was sent, in resumed parts and in rounds too. */
#ifndef RECORD_ATTEMPTS_H
#define RECORD_ATTEMPTS_H

#include "clusrun/record/past_run.h"

struct past_attempt {
    size_t rank;
    bool has_index; /* of a sweep, with this index */
    uint64_t index;
    size_t number; /* from 1 for each node and index, or the round; later lines never change it */
    bool is_trial; /* of a tuning, launched from another node; `number` is then the trial's */
    int64_t started;
    uint64_t duration;
};

/* What the record cannot tell. */
struct attempt_gaps {
    size_t unfinished; /* attempts that were started and have no result */
    bool lacks_rounds; /* the early ones of a long --every */
};

/* Visits those with a result as they ended, then a tuning's trials. Stops if `visit` fails. */
bool attempts_visit(const struct past_run *run,
                    bool (*visit)(void *context, const struct past_attempt *attempt,
                                  struct error *err),
                    void *context, struct attempt_gaps *gaps, struct error *err);

#endif
