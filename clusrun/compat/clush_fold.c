#include "clusrun/compat/clush_fold.h"

#include "clusrun/compat/clush_grid.h"
#include "common/alloc.h"
#include "common/buffer.h"
#include "common/clock.h"
#include "hostlists/brackets.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define DIGITS "0123456789"

struct folded_term {
    const char *text;
    char *pattern;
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

/*
 * The term with %s for each number or range. One whose numbers do not fold stays whole: an IPv6
 * address, or one with too long a number.
 */
static char *make_pattern(const char *text, size_t length)
{
    struct buffer pattern = {0};
    bool folds = memchr(text, ':', length) == memrchr(text, ':', length);
    for (const char *at = text; at < text + length;) {
        size_t size = numbers_length(at);
        folds &= *at == '[' || size <= GRID_MOST_DIGITS;
        if (size)
            buffer_add_text(&pattern, "%s");
        else
            buffer_add_byte(&pattern, *at);
        at += size ? size : 1;
    }
    if (!folds) {
        buffer_add_byte(&pattern, '\1');
        buffer_add(&pattern, text, length);
    }
    return buffer_take(&pattern);
}

static int compare_terms(const void *one, const void *other)
{
    const struct folded_term *left = one;
    const struct folded_term *right = other;
    int order = strcmp(left->pattern, right->pattern);
    return order ? order : (left->text > right->text) - (left->text < right->text);
}

/* False for a text that has brackets of its own. */
static bool expand_term(const char *text, struct strlist *names)
{
    struct error unused;
    struct brackets *brackets = brackets_parse(text, term_length(text), &unused);
    bool ok = brackets != NULL;
    for (const char *name; ok && (name = brackets_next(brackets));)
        strlist_add(names, name);
    brackets_free(brackets);
    return ok;
}

/* Adds terms of one pattern. If there are several, ClusterShell may choose others. */
static void add_terms(struct strlist *out, const struct folded_term *terms, size_t count)
{
    struct strlist names = {0};
    bool is_grid = count > 1;
    for (size_t i = 0; is_grid && i < count; i++)
        is_grid = expand_term(terms[i].text, &names);
    if (is_grid)
        clush_grid_fold(&names, out);
    for (size_t i = 0; !is_grid && i < count; i++)
        strlist_adopt(out, alloc_bytes(terms[i].text, term_length(terms[i].text)));
    strlist_free(&names);
}

/* Takes over `folded`. */
static char *refold(char *folded)
{
    struct folded_term *terms = NULL;
    size_t count = 0;
    size_t capacity = 0;
    for (const char *at = folded; *at; at += *at == ',') {
        size_t length = term_length(at);
        APPEND(terms, count, capacity, (struct folded_term){at, make_pattern(at, length)});
        at += length;
    }
    if (count)
        qsort(terms, count, sizeof *terms, compare_terms);
    struct strlist sorted = {0};
    for (size_t start = 0, end = 0; start < count; start = end) {
        while (end < count && strcmp(terms[end].pattern, terms[start].pattern) == 0)
            end++;
        add_terms(&sorted, terms + start, end - start);
    }
    for (size_t i = 0; i < count; i++)
        free(terms[i].pattern);
    free(terms);
    alloc_replace(&folded, strlist_join(&sorted, ","));
    strlist_free(&sorted);
    return folded;
}

char *clush_fold(const struct nodeset *set)
{
    return refold(nodeset_fold(set));
}

char *clush_fold_names(const char *const *names, size_t count)
{
    return refold(nodeset_fold_names(names, count));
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
        ok = expand_term(at, &sorted);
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
