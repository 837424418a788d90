#include "clusrun/record/sweep_ledger.h"

#include "common/alloc.h"

#include <stdlib.h>

struct attempt_made {
    size_t rank;
    uint64_t index;
};

struct sweep_ledger {
    const struct manifest *manifest;
    struct step_entry *entries; /* by position */
    struct tally *latest;       /* each node's last line; it also keeps all their texts */
    struct attempt_made *attempts;
    size_t attempt_count;
    size_t attempt_capacity;
};

struct sweep_ledger *sweep_ledger_new(const struct manifest *manifest)
{
    struct sweep_ledger *ledger = alloc_zeroed(1, sizeof *ledger);
    ledger->manifest = manifest;
    ledger->entries = alloc_zeroed(manifest->sweep.count, sizeof *ledger->entries);
    ledger->latest = tally_new(manifest->nodes, manifest->node_count);
    return ledger;
}

void sweep_ledger_free(struct sweep_ledger *ledger)
{
    if (!ledger)
        return;
    tally_free(ledger->latest);
    free(ledger->entries);
    free(ledger->attempts);
    free(ledger);
}

bool sweep_ledger_enter(struct sweep_ledger *ledger, size_t rank, const struct result *result,
                        bool running, struct holdings **holdings, struct error *err)
{
    size_t position = 0;
    *holdings = NULL;
    if (result->has_index && !sweep_find(&ledger->manifest->sweep, result->index, &position))
        return error_set(err, "\"index\" is not an index of this sweep");
    tally_set(ledger->latest, rank, result);
    if (!result->has_index)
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

struct step_entry *sweep_ledger_at(const struct sweep_ledger *ledger, size_t position)
{
    return &ledger->entries[position];
}

bool sweep_ledger_attempt(const struct sweep_ledger *ledger, size_t number, struct task *task)
{
    if (number >= ledger->attempt_count)
        return false;
    struct attempt_made made = ledger->attempts[number];
    *task = (struct task){.node = &ledger->manifest->nodes[made.rank],
                          .rank = made.rank,
                          .has_index = true,
                          .index = made.index};
    return true;
}

struct tally *sweep_ledger_tally(const struct sweep_ledger *ledger, const bool *again)
{
    const struct manifest *manifest = ledger->manifest;
    struct tally *tally = tally_new(manifest->nodes, manifest->node_count);
    tally_expect_sweep(tally, &manifest->sweep);
    for (size_t position = 0; position < manifest->sweep.count; position++)
        if (!again || !again[position])
            tally_set(tally, ledger->entries[position].rank, &ledger->entries[position].result);
    for (size_t rank = 0; !again && rank < manifest->node_count; rank++)
        if (!tally_result(ledger->latest, rank)->has_index)
            tally_set(tally, rank, tally_result(ledger->latest, rank));
    return tally;
}
