/*
 * Folding goes in rounds, from a name's last number to its first. Each round gathers the texts that
 * are equal but for that number into a family, and writes the family as one text for the next.
 */
#include "hostlists/nodeset.h"

#include "common/alloc.h"
#include "common/buffer.h"
#include "common/strlist.h"
#include "common/table.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_DIGITS = 18
};

struct family {
    char *text; /* without the number */
    size_t at;  /* where the number belongs */
    size_t length;
    uint64_t *codes; /* each number with a 1 before it, which keeps its padding: 007 is 1007 */
    size_t count;
    size_t capacity;
    bool is_sorted;
};

struct folding {
    struct table *families;
    struct family *recent;
    struct buffer key;
    struct strlist done;
};

static void family_free(void *value)
{
    struct family *family = value;
    free(family->text);
    free(family->codes);
    free(family);
}

static struct family *family_of(struct folding *folding, const char *text, size_t start, size_t end,
                                size_t length)
{
    struct family *family = folding->recent;
    if (family && family->at == start && family->length == length - (end - start) &&
        memcmp(family->text, text, start) == 0 &&
        memcmp(family->text + start, text + end, length - end) == 0)
        return family;

    struct buffer *key = &folding->key;
    buffer_truncate(key, 0);
    buffer_add(key, text, start);
    buffer_add(key, text + end, length - end);
    size_t text_length = key->size;
    buffer_add(key, &start, sizeof start);
    family = table_ensure(folding->families, key->data, key->size, sizeof *family);
    if (!family->text)
        *family = (struct family){.text = alloc_bytes(key->data, text_length),
                                  .at = start,
                                  .length = text_length,
                                  .is_sorted = true};
    folding->recent = family;
    return family;
}

/* Files `text` under the last number in its first `end` bytes, or as done if it has none. */
static void offer(struct folding *folding, const char *text, size_t length, size_t end)
{
    size_t start = end;
    do {
        for (end = start; end && !isdigit((unsigned char)text[end - 1]);)
            end--;
        for (start = end; start && isdigit((unsigned char)text[start - 1]);)
            start--;
    } while (end - start > MOST_DIGITS);
    if (start == end) {
        strlist_add(&folding->done, text);
        return;
    }

    uint64_t code = 1;
    for (size_t at = start; at < end; at++)
        code = code * 10 + (uint64_t)(text[at] - '0');
    struct family *family = family_of(folding, text, start, end, length);
    if (family->count && code < family->codes[family->count - 1])
        family->is_sorted = false;
    APPEND(family->codes, family->count, family->capacity, code);
}

static void offer_name(struct folding *folding, const char *name)
{
    size_t length = strlen(name);
    const char *colon = strchr(name, ':');
    /* An IPv6 address stays whole: its numbers are hexadecimal, and it has brackets of its own. */
    offer(folding, name, length, colon && strchr(colon + 1, ':') ? 0 : length);
}

static int compare_codes(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left;
    uint64_t b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

/* Returns whether the number is padded. */
static bool write_number(struct buffer *out, uint64_t code)
{
    char text[24];
    (void)snprintf(text, sizeof text, "%" PRIu64, code);
    buffer_add_text(out, text + 1);
    return text[1] == '0' && text[2];
}

/* Whether `next` is one more and a digit longer, as 10 is after 9. */
static bool carries(uint64_t code, uint64_t next)
{
    uint64_t power = 1;
    while (power <= code / 10)
        power *= 10;
    return code + 1 == 2 * power && next == 11 * power;
}

static void write_ranges(struct buffer *out, const uint64_t *codes, size_t count)
{
    for (size_t first = 0, last = 0; first < count; first = ++last) {
        if (first)
            buffer_add_byte(out, ',');
        bool is_padded = write_number(out, codes[first]);
        while (last + 1 < count && (codes[last + 1] - codes[last] <= 1 ||
                                    (!is_padded && carries(codes[last], codes[last + 1]))))
            last++;
        if (codes[last] != codes[first]) {
            buffer_add_byte(out, '-');
            write_number(out, codes[last]);
        }
    }
}

static void write_family(struct buffer *out, struct family *family)
{
    if (!family->is_sorted)
        qsort(family->codes, family->count, sizeof *family->codes, compare_codes);
    bool is_single = family->codes[0] == family->codes[family->count - 1];
    buffer_add(out, family->text, family->at);
    buffer_add_text(out, is_single ? "" : "[");
    write_ranges(out, family->codes, family->count);
    buffer_add_text(out, is_single ? "" : "]");
    buffer_add_text(out, family->text + family->at);
}

static char *finish(struct folding *folding)
{
    struct buffer text = {0};
    while (table_count(folding->families)) {
        struct table *round = folding->families;
        folding->families = table_new();
        folding->recent = NULL;
        for (size_t i = 0; i < table_count(round); i++) {
            struct family *family = table_value_at(round, i);
            write_family(&text, family);
            offer(folding, buffer_text(&text), text.size, family->at);
            buffer_truncate(&text, 0);
        }
        table_free(round, family_free);
    }

    strlist_sort(&folding->done, strverscmp);
    char **done = folding->done.items;
    for (size_t i = 0; done && done[i]; i++) {
        if (i && strcmp(done[i], done[i - 1]) == 0)
            continue;
        buffer_add_text(&text, i ? "," : "");
        buffer_add_text(&text, done[i]);
    }
    table_free(folding->families, NULL);
    buffer_free(&folding->key);
    strlist_free(&folding->done);
    return buffer_take(&text);
}

char *nodeset_fold(const struct nodeset *set)
{
    struct folding folding = {.families = table_new()};
    char name[NODE_NAME_SIZE];
    for (size_t i = 0, count = nodeset_count(set); i < count; i++)
        offer_name(&folding, nodeset_name(set, i, name));
    return finish(&folding);
}

char *nodeset_fold_names(const char *const *names, size_t count)
{
    struct folding folding = {.families = table_new()};
    for (size_t i = 0; i < count; i++)
        offer_name(&folding, names[i]);
    return finish(&folding);
}
