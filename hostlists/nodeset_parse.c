#include "hostlists/nodeset.h"

#include "hostlists/brackets.h"
#include "hostlists/nodeset_edit.h"

#include <string.h>

#define OPERATORS ",!&^"
#define BLANKS " \t\r\n"

enum {
    /* Each of these may cost a pass over the inventory. */
    REFERENCE_LIMIT = 10000
};

struct term {
    char operation;
    const char *word;
    size_t length;
};

/* What a text spells out, by arithmetic. */
struct extent {
    uint64_t added;
    uint64_t compared;
    uint64_t references;
};

static bool holds_any(const struct term *term, const char *bytes)
{
    for (; *bytes; bytes++)
        if (memchr(term->word, *bytes, term->length))
            return true;
    return false;
}

static bool is_reference(const struct term *term)
{
    return *term->word == '@' || holds_any(term, "*?");
}

static bool blame(const struct term *term, struct error *err)
{
    enum {
        SHOWN = 80
    };
    return error_wrap(err, "%.*s%s", term->length > SHOWN ? SHOWN : (int)term->length, term->word,
                      term->length > SHOWN ? "..." : "");
}

/* Moves `term` on to the next one. At the end of the text its length is 0. */
static bool next_term(struct term *term, struct error *err)
{
    bool is_first = !term->operation;
    const char *at = term->word + term->length;
    at += strspn(at, BLANKS);
    bool has_operator = *at && strchr(OPERATORS, *at);
    term->operation = ',';
    if (has_operator) {
        term->operation = *at++;
        at += strspn(at, BLANKS);
    }
    term->word = at;
    for (size_t depth = 0; *at && (depth || !strchr(OPERATORS BLANKS, *at)); at++)
        if (*at == '[')
            depth++;
        else if (*at == ']' && depth)
            depth--;
    term->length = (size_t)(at - term->word);

    if (has_operator && is_first)
        return error_set(err, "a node set cannot start with '%c'; %s", term->operation,
                         term->operation == '^' ? "to read nodes from a file, use --hostfile"
                                                : "name some nodes before it");
    if (has_operator && !term->length)
        return error_set(err, "no nodes follow a '%c' in the node set; add them or remove it",
                         term->operation);
    return true;
}

static bool too_large(struct error *err)
{
    return error_set(err, "the node set is past the limit of ten million nodes; check its ranges");
}

static bool measure(const char *text, struct error *err)
{
    struct extent extent = {0};
    for (struct term term = {.word = text}; next_term(&term, err);) {
        if (!term.length)
            return true;
        struct brackets *brackets = brackets_parse(term.word, term.length, err);
        if (!brackets)
            return blame(&term, err);
        uint64_t *total = is_reference(&term)            ? &extent.references
                          : strchr(",^", term.operation) ? &extent.added
                                                         : &extent.compared;
        *total += brackets_count(brackets);
        brackets_free(brackets);
        if (extent.added > NODESET_LIMIT || extent.compared > NODESET_LIMIT)
            return too_large(err);
        if (extent.references > REFERENCE_LIMIT)
            return error_set(err, "the node set is past the limit of %d groups and patterns",
                             REFERENCE_LIMIT);
    }
    return false;
}

static bool follow(const char *word, const struct nodeset_scope *scope, struct nodeset *out,
                   struct error *err)
{
    if (strcmp(word, "@") == 0)
        return error_set(err, "a group's name must follow '@'");
    if (*word == '@' && scope->group)
        return scope->group(scope->context, word + 1, out, err);
    if (*word != '@' && scope->pattern)
        return scope->pattern(scope->context, word, out, err);
    return error_set(err, "'%s': only names and ranges may stand here, no groups or patterns",
                     word);
}

static bool expand(const struct term *term, const struct nodeset_scope *scope, struct nodeset *out,
                   struct error *err)
{
    struct brackets *brackets = brackets_parse(term->word, term->length, err);
    bool refers = is_reference(term);
    bool ok = brackets != NULL;
    /* Only in addresses and ports do the numbers decide whether a name is valid. */
    bool checks_each = holds_any(term, ":@");
    bool checks = true;
    for (const char *word; ok && (word = brackets_next(brackets));) {
        struct target target;
        if (refers) {
            ok = follow(word, scope, out, err);
        } else if (checks && !target_parse(word, &target, err)) {
            ok = false;
        } else {
            checks = checks && (checks_each || !word[strspn(word, "0123456789.")]);
            nodeset_add_run(out, word,
                            checks ? (struct digit_run){0} : brackets_take_run(brackets));
        }
    }
    brackets_free(brackets);
    return ok;
}

static bool apply(struct nodeset **set, const struct term *term, const struct nodeset_scope *scope,
                  struct error *err)
{
    struct nodeset *operand = nodeset_new();
    if (!expand(term, scope, operand, err)) {
        nodeset_free(operand);
        return false;
    }
    if (scope->observe && !is_reference(term))
        scope->observe(scope->context, *set, term->operation, operand);

    if (term->operation == '!') {
        nodeset_strike(*set, operand);
    } else if (term->operation == '&') {
        nodeset_intersect(*set, operand);
    } else if (term->operation == '^') {
        nodeset_toggle(*set, operand);
    } else if (nodeset_count(*set)) {
        nodeset_unite(*set, operand);
    } else {
        struct nodeset *empty = *set;
        *set = operand;
        operand = empty;
    }
    nodeset_free(operand);
    return nodeset_count(*set) <= NODESET_LIMIT || too_large(err);
}

struct nodeset *nodeset_parse(const char *text, const struct nodeset_scope *scope,
                              struct error *err)
{
    static const struct nodeset_scope no_scope = {0};
    if (!measure(text, err))
        return NULL;
    struct nodeset *set = nodeset_new();
    for (struct term term = {.word = text}; next_term(&term, err);) {
        if (!term.length) {
            nodeset_settle(set);
            return set;
        }
        if (!apply(&set, &term, scope ? scope : &no_scope, err))
            break;
    }
    nodeset_free(set);
    return NULL;
}
