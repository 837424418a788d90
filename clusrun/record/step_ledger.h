/* What the lines of a sweep's results say of each step. */
#ifndef RECORD_STEP_LEDGER_H
#define RECORD_STEP_LEDGER_H

#include "clusrun/record/ledger.h"

struct step_entry {
    size_t rank; /* of the node of its latest attempt */
    struct result result;
    struct holdings holdings;
};

struct step_ledger;

struct step_ledger *step_ledger_new(const struct job *job); /* which must outlive it */
void step_ledger_free(struct step_ledger *ledger);          /* accepts NULL */

/*
 * Takes a line: a step's, or without an index, that of a node which dropped out. `*holdings` is
 * then the step's, to bring up to date, or NULL.
 */
bool step_ledger_enter(struct step_ledger *ledger, size_t rank, const struct result *result,
                       bool running, struct holdings **holdings, struct error *err);

struct step_entry *step_ledger_at(const struct step_ledger *ledger, size_t position);

/* Every attempt that was started, and so may have left files. False past the last. */
bool step_ledger_attempt(const struct step_ledger *ledger, size_t number, struct task *task);

/* A new tally of it all, or with `again` (by position), of only the steps that are not to run. */
struct tally *step_ledger_tally(const struct step_ledger *ledger, const bool *again);

#endif
