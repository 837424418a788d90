#include "clusrun/record/step_ledger.h"

#include "common/alloc.h"

#include <stdlib.h>

struct attempt_made {
    size_t rank;
    uint64_t index;
};

struct step_ledger {
    const struct job *job;
    struct step_entry *entries; /* by position */
    struct tally *latest;       /* each node's last line; it also keeps all their texts */
    struct attempt_made *attempts;
    size_t attempt_count;
    size_t attempt_capacity;
};

struct step_ledger *step_ledger_new(const struct job *job)
{
    struct step_ledger *ledger = alloc_zeroed(1, sizeof *ledger);
    ledger->job = job;
    ledger->entries = alloc_zeroed(job->sweep.count, sizeof *ledger->entries);
    ledger->latest = tally_new(job->nodes, job->node_count);
    return ledger;
}

void step_ledger_free(struct step_ledger *ledger)
{
    if (!ledger)
        return;
    tally_free(ledger->latest);
    free(ledger->entries);
    free(ledger->attempts);
    free(ledger);
}

bool step_ledger_enter(struct step_ledger *ledger, size_t rank, const struct result *result,
                       bool running, struct holdings **holdings, struct error *err)
{
    size_t position = 0;
    *holdings = NULL;
    if (result->is_step && !sweep_find(&ledger->job->sweep, result->index, &position))
        return error_set(err, "\"index\" is not an index of this sweep");
    tally_set(ledger->latest, rank, result);
    if (!result->is_step)
        return true;
    struct step_entry *entry = &ledger->entries[position];
    entry->rank = rank;
    entry->result = *tally_result(ledger->latest, rank);
    *holdings = &entry->holdings;
    if (running) {
        ledger->attempts = alloc_grow(ledger->attempts, &ledger->attempt_capacity,
                                      ledger->attempt_count + 1, sizeof *ledger->attempts);
        ledger->attempts[ledger->attempt_count++] = (struct attempt_made){rank, result->index};
    }
    return true;
}

struct step_entry *step_ledger_at(const struct step_ledger *ledger, size_t position)
{
    return &ledger->entries[position];
}

bool step_ledger_attempt(const struct step_ledger *ledger, size_t number, struct task *task)
{
    if (number >= ledger->attempt_count)
        return false;
    struct attempt_made made = ledger->attempts[number];
    *task = (struct task){.node = &ledger->job->nodes[made.rank],
                          .rank = made.rank,
                          .is_step = true,
                          .index = made.index};
    return true;
}

struct tally *step_ledger_tally(const struct step_ledger *ledger, const bool *again)
{
    const struct job *job = ledger->job;
    struct tally *tally = tally_new(job->nodes, job->node_count);
    tally_expect_steps(tally, &job->sweep);
    for (size_t position = 0; position < job->sweep.count; position++)
        if (!again || !again[position])
            tally_set(tally, ledger->entries[position].rank, &ledger->entries[position].result);
    for (size_t rank = 0; !again && rank < job->node_count; rank++)
        if (!tally_result(ledger->latest, rank)->is_step)
            tally_set(tally, rank, tally_result(ledger->latest, rank));
    return tally;
}
