#include "hostlists/query.h"

#include "common/alloc.h"
#include "common/text.h"

#include <stdlib.h>

enum {
    DEPTH_LIMIT = 64,
    OPERAND_LIMIT = 10000
};

struct query {
    const char *text;
    const char *at;
    const struct nodeset_scope *scope;
    unsigned operand_count;
    struct error *err;
};

static bool is_binary_operator(const char *at)
{
    return *at && strchr("|&-", *at) && at[1] == *at;
}

bool query_has_operator(const char *text)
{
    for (; *text; text++)
        if (strchr("~()", *text) || is_binary_operator(text))
            return true;
    return false;
}

static char peek(struct query *query)
{
    query->at += strspn(query->at, TEXT_BLANKS);
    return *query->at;
}

static bool expected(const struct query *query, const char *what)
{
    if (!*query->at)
        return error_set(query->err, "the query '%.200s' lacks %s at its end", query->text, what);
    return error_set(query->err, "the query '%.200s' lacks %s before '%.40s'", query->text, what,
                     query->at);
}

static bool read_name(struct query *query, struct nodeset *out)
{
    const char *start = query->at + (*query->at == '@');
    const char *end = start;
    while (*end && !strchr("~()" TEXT_BLANKS, *end) && !is_binary_operator(end))
        end++;
    if (end == start)
        return expected(query, "a group");
    query->at = end;
    char *name = alloc_bytes(start, (size_t)(end - start));
    bool ok = query->scope->group(query->scope->context, name, out, query->err);
    free(name);
    return ok;
}

static bool read_chain(struct query *query, unsigned depth, char end, struct nodeset *out);

/* `out` starts empty. */
static bool read_operand(struct query *query, unsigned depth, struct nodeset *out)
{
    if (depth > DEPTH_LIMIT || ++query->operand_count > OPERAND_LIMIT)
        return error_set(query->err, "the query is past the limit of %d deep and %d operands",
                         DEPTH_LIMIT, OPERAND_LIMIT);
    char first = peek(query);
    if (first != '(' && first != '~')
        return read_name(query, out);
    query->at++;
    if (first == '(')
        return read_chain(query, depth + 1, ')', out);
    struct nodeset *unwanted = nodeset_new();
    bool ok = read_operand(query, depth + 1, unwanted) &&
              query->scope->pattern(query->scope->context, "*", out, query->err);
    nodeset_subtract(out, unwanted);
    nodeset_free(unwanted);
    return ok;
}

static bool read_chain(struct query *query, unsigned depth, char end, struct nodeset *out)
{
    bool ok = read_operand(query, depth, out);
    while (ok && peek(query) != end) {
        char sign = *query->at;
        if (!is_binary_operator(query->at))
            return expected(query, !sign ? "a ')'" : sign == ')' ? "a '('" : "||, && or --");
        query->at += 2;
        struct nodeset *operand = nodeset_new();
        ok = read_operand(query, depth, operand);
        if (sign == '|')
            nodeset_unite(out, operand);
        else
            (sign == '&' ? nodeset_intersect : nodeset_subtract)(out, operand);
        nodeset_free(operand);
    }
    query->at += ok && end;
    return ok;
}

struct nodeset *query_evaluate(const char *text, const struct nodeset_scope *scope,
                               struct error *err)
{
    struct query query = {.text = text, .at = text, .scope = scope, .err = err};
    struct nodeset *nodes = nodeset_new();
    if (read_chain(&query, 0, '\0', nodes))
        return nodes;
    nodeset_free(nodes);
    return NULL;
}
