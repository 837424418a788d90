#include "clusrun/compat/clush_fold.h"

#include "common/alloc.h"
#include "common/buffer.h"
#include "common/clock.h"
#include "hostlists/brackets.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define DIGITS "0123456789"

struct folded_term {
    const char *text;
    size_t length;
    char *sort_key;
};

/* Of the term at the start of `folded`. */
static size_t term_length(const char *folded)
{
    const char *at = folded + strcspn(folded, ",[");
    while (*at == '[') {
        at += strcspn(at, "]");
        at += strcspn(at, ",[");
    }
    return (size_t)(at - folded);
}

/* Of the number, or the ranges in brackets, at `at`; 0 if there is neither. */
static size_t numbers_length(const char *at)
{
    size_t inner = *at == '[' ? strspn(at + 1, DIGITS ",-") : 0;
    return inner && at[1 + inner] == ']' ? inner + 2 : strspn(at, DIGITS);
}

/* Appends what makes a text of more names sort before one of fewer. */
static void add_size(struct buffer *key, const char *text, size_t length)
{
    struct error unused;
    struct brackets *brackets = brackets_parse(text, length, &unused);
    buffer_format(key, "\1%010" PRIu64, UINT32_MAX - (brackets ? brackets_count(brackets) : 1));
    brackets_free(brackets);
}

static char *make_sort_key(const char *text, size_t length)
{
    struct buffer key = {0};
    struct buffer axes = {0};
    for (const char *at = text; at < text + length;) {
        size_t size = numbers_length(at);
        if (!size) {
            buffer_add_byte(&key, *at++);
            continue;
        }
        const char *first = at + (*at == '[');
        buffer_add_text(&key, "%s");
        add_size(&axes, at, size);
        buffer_add(&axes, first, strspn(first, DIGITS));
        at += size;
    }
    add_size(&key, text, length);
    buffer_add_text(&key, buffer_text(&axes));
    buffer_free(&axes);
    return buffer_take(&key);
}

static int compare_terms(const void *one, const void *other)
{
    const struct folded_term *left = one;
    const struct folded_term *right = other;
    int order = strcmp(left->sort_key, right->sort_key);
    return order ? order : (left->text > right->text) - (left->text < right->text);
}

/* Takes over `folded`. */
static char *sort_terms(char *folded)
{
    struct folded_term *terms = NULL;
    size_t count = 0;
    size_t capacity = 0;
    for (const char *at = folded; *at; at += *at == ',') {
        size_t length = term_length(at);
        APPEND(terms, count, capacity, (struct folded_term){at, length, make_sort_key(at, length)});
        at += length;
    }
    if (count)
        qsort(terms, count, sizeof *terms, compare_terms);
    struct buffer sorted = {0};
    for (size_t i = 0; i < count; i++) {
        buffer_add_text(&sorted, i ? "," : "");
        buffer_add(&sorted, terms[i].text, terms[i].length);
        free(terms[i].sort_key);
    }
    free(terms);
    free(folded);
    return buffer_take(&sorted);
}

char *clush_fold(const struct nodeset *set)
{
    return sort_terms(nodeset_fold(set));
}

char *clush_fold_names(const char *const *names, size_t count)
{
    return sort_terms(nodeset_fold_names(names, count));
}

char *clush_first_name(const char *folded)
{
    struct error err;
    struct brackets *brackets = brackets_parse(folded, term_length(folded), &err);
    MUST(!brackets);
    char *name = alloc_text(brackets_next(brackets));
    brackets_free(brackets);
    return name;
}

void clush_sort_names(struct strlist *names)
{
    char *folded = clush_fold_names((const char *const *)names->items, names->count);
    struct strlist sorted = {0};
    bool ok = true;
    for (const char *at = folded; ok && *at; at += *at == ',') {
        struct error unused;
        struct brackets *brackets = brackets_parse(at, term_length(at), &unused);
        ok = brackets != NULL;
        for (const char *name; ok && (name = brackets_next(brackets));)
            strlist_add(&sorted, name);
        brackets_free(brackets);
        at += term_length(at);
    }
    /* Names with brackets of their own keep their order. */
    strlist_free(ok ? names : &sorted);
    if (ok)
        *names = sorted;
    free(folded);
}

void clush_sort(struct nodeset **set)
{
    struct error err;
    char *folded = clush_fold(*set);
    struct nodeset *sorted = nodeset_parse(folded, NULL, &err);
    free(folded);
    /* Only a set past NODESET_LIMIT does not parse back. */
    if (sorted) {
        nodeset_free(*set);
        *set = sorted;
    }
}

void clush_pick(struct nodeset **set, size_t count)
{
    uint64_t now = (uint64_t)clock_wall_ms();
    unsigned short state[3] = {(unsigned short)now, (unsigned short)getpid(),
                               (unsigned short)(now >> 16U)};
    struct nodeset *picked = nodeset_new();
    char name[NODE_NAME_SIZE];
    for (size_t i = 0, total = nodeset_count(*set); i < total; i++)
        if ((size_t)nrand48(state) % (total - i) < count - nodeset_count(picked))
            nodeset_add(picked, nodeset_name(*set, i, name));
    nodeset_free(*set);
    *set = picked;
}
