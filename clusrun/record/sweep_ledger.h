/* What the lines of a sweep's results say of each step. */
#ifndef RECORD_SWEEP_LEDGER_H
#define RECORD_SWEEP_LEDGER_H

#include "clusrun/record/ledger.h"

struct step_entry {
    size_t rank; /* of the node of its latest attempt */
    struct result result;
    struct holdings holdings;
};

struct sweep_ledger;

struct sweep_ledger *sweep_ledger_new(const struct manifest *manifest); /* which must outlive it */
void sweep_ledger_free(struct sweep_ledger *ledger);                    /* accepts NULL */

/*
 * Takes a line: a step's, or without an index, that of a node which dropped out. `*holdings` is
 * then the step's, to bring up to date, or NULL.
 */
bool sweep_ledger_enter(struct sweep_ledger *ledger, size_t rank, const struct result *result,
                        bool running, struct holdings **holdings, struct error *err);

struct step_entry *sweep_ledger_at(const struct sweep_ledger *ledger, size_t position);

/* Every attempt that was started, and so may have left files. False past the last. */
bool sweep_ledger_attempt(const struct sweep_ledger *ledger, size_t number, struct task *task);

/* A new tally of it all, or with `again` (by position), of only the steps that are not to run. */
struct tally *sweep_ledger_tally(const struct sweep_ledger *ledger, const bool *again);

#endif
