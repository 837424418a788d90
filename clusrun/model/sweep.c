#include "clusrun/model/sweep.h"

#include "common/alloc.h"
#include "common/buffer.h"
#include "common/number.h"
#include "common/text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define MOST_INDEX UINT64_C(999999999999999) /* exact for readers that take JSON as doubles */

bool sweep_parse(const char *text, struct sweep *sweep, struct error *err)
{
    uint64_t start = 1;
    uint64_t end = 0;
    uint64_t stride = 1;
    char *first = alloc_text(text);
    const char *stride_text = text_cut(first, ':');
    const char *last = text_cut(first, '-');
    bool ok = number_parse(first, 0, MOST_INDEX, last ? &start : &end, err) &&
              (!last || number_parse(last, 0, MOST_INDEX, &end, err)) &&
              (!stride_text || number_parse(stride_text, 0, MOST_INDEX, &stride, err));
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
    if (count > SWEEP_MOST_INDEXES)
        return error_set(err, "'%s' has %" PRIu64 " steps, past the limit of %d: split it", text,
                         count, SWEEP_MOST_INDEXES);
    *sweep = (struct sweep){start, stride, (size_t)count};
    return true;
}

char *sweep_text(const struct sweep *sweep)
{
    if (!sweep->count)
        return NULL;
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
