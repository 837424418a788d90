#include "clusrun/model/sweep.h"

#include "common/alloc.h"
#include "common/buffer.h"
#include "common/number.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define MOST_INDEX UINT64_C(999999999999999) /* exact for readers that take JSON as doubles */

/* Ends `text` at the separator, and returns what followed it, or NULL. */
static char *cut_at(char *text, char separator)
{
    char *found = strchr(text, separator);
    if (found)
        *found++ = '\0';
    return found;
}

bool sweep_parse(const char *text, struct sweep *sweep, struct error *err)
{
    uint64_t start = 1;
    uint64_t end = 0;
    uint64_t stride = 1;
    char *first = alloc_text(text);
    const char *step = cut_at(first, ':');
    const char *last = cut_at(first, '-');
    bool ok = number_parse(first, 0, MOST_INDEX, last ? &start : &end, err) &&
              (!last || number_parse(last, 0, MOST_INDEX, &end, err)) &&
              (!step || number_parse(step, 0, MOST_INDEX, &stride, err));
    free(first);
    if (!ok)
        return error_set(err,
                         "'%s' is not [START-]END[:STEP] in whole numbers of at most 15 digits, "
                         "such as 100, 0-99 or 10-50:5",
                         text);
    if (!stride)
        return error_set(err, "'%s' has a step of 0, so it would never end", text);
    if (end < start)
        return error_set(err, "'%s' runs backwards, from %" PRIu64 " to %" PRIu64, text, start,
                         end);
    uint64_t count = (end - start) / stride + 1;
    if (count > SWEEP_MOST_STEPS)
        return error_set(err, "'%s' has %" PRIu64 " steps, past the limit of %d: split it", text,
                         count, SWEEP_MOST_STEPS);
    sweep->start = start;
    sweep->stride = stride;
    sweep->count = (size_t)count;
    return true;
}

char *sweep_text(const struct sweep *sweep)
{
    return alloc_format("%" PRIu64 "-%" PRIu64 ":%" PRIu64, sweep->start,
                        sweep_index(sweep, sweep->count - 1), sweep->stride);
}

uint64_t sweep_index(const struct sweep *sweep, size_t position)
{
    return sweep->start + sweep->stride * position;
}

bool sweep_find(const struct sweep *sweep, uint64_t index, size_t *position)
{
    if (!sweep->count || index < sweep->start || (index - sweep->start) % sweep->stride ||
        (index - sweep->start) / sweep->stride >= sweep->count)
        return false;
    *position = (size_t)((index - sweep->start) / sweep->stride);
    return true;
}

size_t sweep_wanted_count(const struct sweep *sweep)
{
    size_t count = sweep->count;
    for (size_t position = 0; sweep->wanted && position < sweep->count; position++)
        count -= !sweep->wanted[position];
    return count;
}

size_t sweep_seats(const struct sweep *sweep, const struct node *node)
{
    if (sweep->per_node)
        return sweep->per_node;
    struct error ignored;
    uint64_t cores = 0;
    const char *stated = node_attribute(node, "cores");
    if (!stated || !number_parse(stated, 1, UINT32_MAX, &cores, &ignored))
        return 1;
    return cores < SWEEP_MOST_PER_NODE ? (size_t)cores : SWEEP_MOST_PER_NODE;
}

char *sweep_fill(const char *text, uint64_t index)
{
    if (!text)
        return NULL;
    struct buffer out = {0};
    while (*text) {
        size_t stars = strspn(text, "*");
        if (stars) {
            buffer_format(&out, "%0*" PRIu64, (int)stars, index);
            text += stars;
        } else {
            text += text[0] == '\\' && text[1] == '*';
            buffer_add_byte(&out, *text++);
        }
    }
    return buffer_take(&out);
}
