/* Every time that a run's command was sent, in resumed parts and in rounds too. */
#ifndef RECORD_ATTEMPTS_H
#define RECORD_ATTEMPTS_H

#include "clusrun/record/past_run.h"

struct past_attempt {
    size_t rank;
    bool has_index;
    uint64_t index;
    size_t number; /* from 1 for each node and index, or the round; later lines never change it */
    const char *kind;  /* what `number` counts, in a word; "" for attempts and rounds */
    int64_t started;   /* clock_wall_ms, or 0 */
    uint64_t duration; /* milliseconds */
};

struct attempt_walk {
    bool (*visit)(void *context, const struct past_attempt *attempt, struct error *err);
    void *context;
    bool needs_transport; /* a line that names none is the verb's own remark, and no attempt */

    /* The walk fills in what the record cannot tell. */
    size_t unfinished; /* attempts that were started and have no result */
    bool lacks_rounds; /* the early ones of a long --every */
};

/* Visits the attempts that have a result, in the order they ended. Stops if `visit` fails. */
bool attempts_visit(const struct past_run *run, struct attempt_walk *walk, struct error *err);

#endif
