#include "clusrun/model/tally.h"

#include "clusrun/model/sweep_tally.h"
#include "common/alloc.h"
#include "common/table.h"

#include <stdlib.h>
#include <string.h>

enum {
    STATUS_UNFINISHED = 4,
    STATUS_NONE = 255
};

struct tally {
    const struct node *nodes;
    size_t size;
    struct result *results;
    size_t counts[STATE_COUNT];
    struct table *texts;
    struct sweep_tally *indexes;
    int highest_of_indexes;
    struct strlist steps;
};

struct tally *tally_new(const struct node *nodes, size_t count)
{
    struct tally *tally = alloc_zeroed(1, sizeof *tally);
    tally->nodes = nodes;
    tally->size = count;
    tally->results = alloc_zeroed(count, sizeof *tally->results);
    tally->counts[STATE_SKIPPED] = count;
    tally->texts = table_new();
    return tally;
}

void tally_free(struct tally *tally)
{
    if (!tally)
        return;
    sweep_tally_free(tally->indexes);
    table_free(tally->texts, free);
    strlist_free(&tally->steps);
    free(tally->results);
    free(tally);
}

/* Unlike result_copy, this keeps each text once, however many results have it. */
static const char *keep(struct tally *tally, const char *text)
{
    return text ? table_keep_first(tally->texts, text, text) : NULL;
}

void tally_expect_sweep(struct tally *tally, const struct sweep *sweep)
{
    if (!tally->indexes && sweep->count)
        tally->indexes = sweep_tally_new(sweep);
}

struct sweep_tally *tally_of_sweep(const struct tally *tally)
{
    return tally->indexes;
}

void tally_name_steps(struct tally *tally, const struct strlist *steps)
{
    strlist_free(&tally->steps);
    strlist_add_all(&tally->steps, steps);
}

const struct strlist *tally_steps(const struct tally *tally)
{
    return &tally->steps;
}

static int status_of(const struct result *result)
{
    /* A Windows node can send a status that would wrap around to 0 as ours. */
    if (result->has_exit && result->exit != 0)
        return result->exit > 0 && result->exit < STATUS_NONE ? result->exit : STATUS_NONE;
    return result->state == STATE_OK ? result->changes.would_change : STATUS_NONE;
}

/* Returns whether it becomes the node's result too. */
static bool add_to_sweep(struct tally *tally, size_t rank, const struct result *result)
{
    if (result->state == STATE_SKIPPED)
        return false;
    sweep_tally_add(tally->indexes, tally->nodes[rank].name, result);
    if (result->has_index && status_of(result) > tally->highest_of_indexes)
        tally->highest_of_indexes = status_of(result);
    struct result *shown = &tally->results[rank];
    bool replaces = shown->state == STATE_SKIPPED || result->state == STATE_RUNNING ||
                    (shown->state == STATE_OK && result->state != STATE_OK);
    if (!shown->output_error)
        shown->output_error = keep(tally, result->output_error);
    return replaces;
}

void tally_set(struct tally *tally, size_t rank, const struct result *result)
{
    if (tally->indexes && !add_to_sweep(tally, rank, result))
        return;
    struct result copy = *result;
    copy.signal = keep(tally, result->signal);
    copy.error = keep(tally, result->error);
    copy.note = keep(tally, result->note);
    copy.transport = keep(tally, result->transport);
    copy.boot_id = keep(tally, result->boot_id);
    copy.step = keep(tally, result->step);
    copy.spool = keep(tally, result->spool);
    copy.output_error =
        tally->indexes ? tally->results[rank].output_error : keep(tally, result->output_error);
    tally->counts[tally->results[rank].state]--;
    tally->counts[copy.state]++;
    tally->results[rank] = copy;
}

size_t tally_size(const struct tally *tally)
{
    return tally->size;
}

const struct node *tally_node(const struct tally *tally, size_t rank)
{
    return &tally->nodes[rank];
}

const struct result *tally_result(const struct tally *tally, size_t rank)
{
    return &tally->results[rank];
}

size_t tally_count(const struct tally *tally, enum state state)
{
    return tally->indexes ? sweep_tally_count(tally->indexes, state) : tally->counts[state];
}

bool tally_lacks_output(const struct tally *tally)
{
    for (size_t rank = 0; rank < tally->size; rank++)
        if (tally->results[rank].output_error)
            return true;
    return false;
}

bool tally_is_all_ok(const struct tally *tally)
{
    size_t total = tally->indexes ? sweep_tally_total(tally->indexes) : tally->size;
    return tally_count(tally, STATE_OK) == total;
}

int tally_status(const struct tally *tally)
{
    if (tally_count(tally, STATE_RUNNING))
        return STATUS_UNFINISHED;
    for (size_t rank = 0; rank < tally->size; rank++)
        if (tally->results[rank].changes.would_change)
            return 1;
    return tally_is_all_ok(tally) ? 0 : 1;
}

int tally_highest_status(const struct tally *tally)
{
    if (tally_count(tally, STATE_RUNNING))
        return STATUS_UNFINISHED;
    if (tally->indexes)
        return tally_count(tally, STATE_SKIPPED) ? STATUS_NONE : tally->highest_of_indexes;
    int highest = 0;
    for (size_t rank = 0; rank < tally->size; rank++) {
        int status = status_of(&tally->results[rank]);
        highest = status > highest ? status : highest;
    }
    return highest;
}
