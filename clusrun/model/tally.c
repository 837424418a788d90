#include "clusrun/model/tally.h"

#include "common/alloc.h"
#include "common/table.h"

#include <stdlib.h>
#include <string.h>

enum {
    STATUS_NONE = 255
};

struct tally {
    const struct node *nodes;
    size_t size;
    struct result *results;
    size_t counts[STATE_COUNT];
    struct table *texts; /* most nodes share a few causes, so each is kept once */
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
    table_free(tally->texts, free);
    free(tally->results);
    free(tally);
}

static const char *keep(struct tally *tally, const char *text)
{
    if (!text)
        return NULL;
    void **kept = table_slot(tally->texts, text, strlen(text));
    if (!*kept)
        *kept = alloc_text(text);
    return *kept;
}

void tally_set(struct tally *tally, size_t rank, const struct result *result)
{
    struct result copy = *result;
    copy.signal = keep(tally, result->signal);
    copy.error = keep(tally, result->error);
    copy.note = keep(tally, result->note);
    copy.transport = keep(tally, result->transport);
    copy.output_error = keep(tally, result->output_error);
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
    return tally->counts[state];
}

int tally_status(const struct tally *tally)
{
    return tally->counts[STATE_OK] == tally->size ? 0 : 1;
}

static int status_of(const struct result *result)
{
    /* A Windows node can send a status that would wrap around to 0 as ours. */
    if (result->has_exit && result->exit != 0)
        return result->exit > 0 && result->exit < STATUS_NONE ? result->exit : STATUS_NONE;
    return result->state == STATE_OK ? 0 : STATUS_NONE;
}

int tally_highest_status(const struct tally *tally)
{
    int highest = 0;
    for (size_t rank = 0; rank < tally->size; rank++) {
        int status = status_of(&tally->results[rank]);
        highest = status > highest ? status : highest;
    }
    return highest;
}
