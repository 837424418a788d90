#include "clusrun/ssh/pattern.h"

#include "common/alloc.h"
#include "common/number.h"
#include "common/table.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum {
    LONGEST_AFFIX = 63 /* so that the lengths in use fit the bits of one word */
};

struct affixes {
    struct table *table; /* of struct numbers */
    uint64_t lengths;
};

struct pattern_index {
    struct table *whole; /* of struct numbers */
    struct affixes starts;
    struct affixes ends;
};

bool pattern_matches(const char *pattern, size_t size, const char *text)
{
    /* Only the last star ever needs to take more, which keeps `*a*a*a*b` from being exponential. */
    const char *retry_text = NULL;
    size_t retry_at = 0;
    size_t at = 0;
    while (*text) {
        if (at < size && pattern[at] == '*') {
            retry_at = ++at;
            retry_text = text;
        } else if (at < size && (pattern[at] == '?' || pattern[at] == *text)) {
            at++;
            text++;
        } else if (retry_text) {
            at = retry_at;
            text = ++retry_text;
        } else {
            return false;
        }
    }
    while (at < size && pattern[at] == '*')
        at++;
    return at == size;
}

bool pattern_list_matches(const char *list, const char *text)
{
    bool matched = false;
    while (*list) {
        bool negated = *list == '!';
        list += negated;
        size_t size = strcspn(list, ",");
        if (pattern_matches(list, size, text)) {
            if (negated)
                return false;
            matched = true;
        }
        list += size + (list[size] == ',');
    }
    return matched;
}

void numbers_add(struct numbers *numbers, size_t number)
{
    APPEND(numbers->items, numbers->count, numbers->capacity, number);
}

static int compare_numbers(const void *left, const void *right)
{
    size_t a = *(const size_t *)left;
    size_t b = *(const size_t *)right;
    return (a > b) - (a < b);
}

void numbers_sort(struct numbers *numbers)
{
    if (numbers->count < 2)
        return;
    qsort(numbers->items, numbers->count, sizeof *numbers->items, compare_numbers);
    size_t kept = 1;
    for (size_t i = 1; i < numbers->count; i++) {
        if (numbers->items[i] != numbers->items[kept - 1])
            numbers->items[kept++] = numbers->items[i];
    }
    numbers->count = kept;
}

struct pattern_index *pattern_index_new(void)
{
    struct pattern_index *index = alloc_zeroed(1, sizeof *index);
    index->whole = table_new();
    index->starts.table = table_new();
    index->ends.table = table_new();
    return index;
}

static void free_numbers(void *value)
{
    struct numbers *numbers = value;
    free(numbers->items);
    free(numbers);
}

void pattern_index_free(struct pattern_index *index)
{
    if (!index)
        return;
    table_free(index->whole, free_numbers);
    table_free(index->starts.table, free_numbers);
    table_free(index->ends.table, free_numbers);
    free(index);
}

static void file_under(struct table *table, const char *key, size_t size, size_t id)
{
    numbers_add(table_ensure(table, key, size, sizeof(struct numbers)), id);
}

static bool is_wild(char character)
{
    return character == '*' || character == '?';
}

void pattern_index_add(struct pattern_index *index, const char *pattern, size_t size, size_t id)
{
    if (size && *pattern == '!')
        return;
    size_t start = 0;
    while (start < size && !is_wild(pattern[start]))
        start++;
    if (start == size) {
        file_under(index->whole, pattern, size, id);
        return;
    }
    size_t end = 0;
    while (!is_wild(pattern[size - 1 - end]))
        end++;
    start = least(start, LONGEST_AFFIX);
    end = least(end, LONGEST_AFFIX);

    /* In `r7-*.example.org` the start tells racks apart, and in `n*.r7.example.org` the end. */
    const struct numbers *same_start = table_get(index->starts.table, pattern, start);
    const struct numbers *same_end = table_get(index->ends.table, pattern + size - end, end);
    bool end_is_rarer = (same_end ? same_end->count : 0) < (same_start ? same_start->count : 0);
    if (end && (!start || end_is_rarer)) {
        file_under(index->ends.table, pattern + size - end, end, id);
        index->ends.lengths |= UINT64_C(1) << end;
    } else {
        file_under(index->starts.table, pattern, start, id);
        index->starts.lengths |= UINT64_C(1) << start;
    }
}

void pattern_index_add_list(struct pattern_index *index, const char *list, size_t id)
{
    while (*list) {
        size_t size = strcspn(list, ",");
        pattern_index_add(index, list, size, id);
        list += size + (list[size] == ',');
    }
}

static void collect(const struct table *table, const char *key, size_t size, struct numbers *ids)
{
    const struct numbers *filed = table_get(table, key, size);
    for (size_t i = 0; filed && i < filed->count; i++)
        numbers_add(ids, filed->items[i]);
}

void pattern_index_find(const struct pattern_index *index, const char *text, struct numbers *ids)
{
    size_t size = strlen(text);
    collect(index->whole, text, size, ids);
    for (size_t length = 0; length <= least(size, LONGEST_AFFIX); length++) {
        if (index->starts.lengths >> length & 1)
            collect(index->starts.table, text, length, ids);
        if (index->ends.lengths >> length & 1)
            collect(index->ends.table, text + size - length, length, ids);
    }
}
