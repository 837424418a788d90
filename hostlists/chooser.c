#include "hostlists/chooser.h"

#include "common/notice.h"
#include "common/text.h"
#include "hostlists/filter.h"
#include "hostlists/query.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

static enum lookup ask_caller(const struct selection_request *request, const char *name,
                              struct nodeset *out, struct error *err)
{
    struct strlist names = {0};
    enum lookup result = request->find_group
                             ? request->find_group(request->context, name, &names, err)
                             : LOOKUP_UNKNOWN;
    for (size_t i = 0; result == LOOKUP_FOUND && i < names.count; i++) {
        struct target target;
        if (target_parse(names.items[i], &target, err))
            nodeset_add(out, names.items[i]);
        else
            result = LOOKUP_FAILED;
    }
    strlist_free(&names);
    return result;
}

/* `rack=a3`, as pdsh takes it for genders. */
static bool add_having(const struct inventory *inventory, const char *test, struct nodeset *out,
                       struct error *err)
{
    struct nodeset *nodes = nodeset_copy(inventory_nodes(inventory));
    bool ok =
        inventory_check_whole(inventory, err) &&
        filter_where(nodes, inventory_facts(inventory), test, err) &&
        (nodeset_count(nodes) || error_set(err, "unknown group '%s': no node has that", test));
    nodeset_unite(out, nodes);
    nodeset_free(nodes);
    return ok;
}

static const struct nodeset *ask_command(struct chooser *chooser, const char *name,
                                         struct error *err)
{
    const struct nodeset *members = inventory_group(chooser->inventory, name, err);
    /* Beyond `all`, a node that an exclusion misses need not be known to anything. */
    chooser->has_drawn |=
        !chooser->is_excluding && text_is_one_of(name, (const char *[]){"all", "*", NULL});
    /* Most commands answer a mistyped name as they do an empty group. */
    bool may_be_empty = chooser->request->allows_empty && !chooser->is_excluding;
    if (members && !nodeset_count(members) && !may_be_empty)
        notice("the command for @%s gave no nodes", name);
    return members;
}

static bool add_group(void *context, const char *name, struct nodeset *out, struct error *err)
{
    struct chooser *chooser = context;
    struct inventory *inventory = chooser->inventory;
    enum lookup elsewhere = ask_caller(chooser->request, name, out, err);
    if (elsewhere != LOOKUP_UNKNOWN)
        return elsewhere == LOOKUP_FOUND;

    bool is_listed = inventory_has_group(inventory, name);
    const struct nodeset *members = NULL;
    if (!is_listed && strcasecmp(name, "job") == 0) {
        if (!chooser->job)
            chooser->job = inventory_read_job(inventory, err);
        members = chooser->job;
    } else if (inventory_asks_command(inventory, name)) {
        members = ask_command(chooser, name, err);
    } else if (!inventory_sources(inventory)->count) {
        /* Even GPU, which would be empty, and so leave nothing out. */
        return error_set(err,
                         "the group '%s' needs an inventory, and none was found; name one with -I, "
                         "or put host lists in ~/.config/clusrun/hostlists",
                         name);
    } else {
        chooser->has_drawn |= !chooser->is_excluding;
        chooser->has_consulted = true;
        if (!is_listed && strchr(name, '='))
            return add_having(inventory, name, out, err);
        members = inventory_group(inventory, name, err);
    }
    if (members)
        nodeset_unite(out, members);
    return members != NULL;
}

static bool add_matching(void *context, const char *pattern, struct nodeset *out, struct error *err)
{
    struct chooser *chooser = context;
    chooser->has_consulted = true;
    /* An exclusion's pattern is held against the selected nodes too, so it cannot miss one. */
    if (!chooser->is_excluding && !inventory_check_whole(chooser->inventory, err))
        return error_wrap(err, "the pattern '%s' needs the whole inventory", pattern);
    struct nodeset *found = nodeset_new();
    nodeset_add_matches(found, inventory_nodes(chooser->inventory), pattern);
    if (!chooser->is_excluding && inventory_asks_command(chooser->inventory, "all")) {
        const struct nodeset *all = inventory_group(chooser->inventory, "all", err);
        if (!all) {
            nodeset_free(found);
            return false;
        }
        nodeset_add_matches(found, all, pattern);
    }
    chooser->has_drawn |= !chooser->is_excluding;
    if (chooser->is_excluding)
        nodeset_add_matches(found, chooser->selected, pattern);
    if (chooser->request->more_names)
        nodeset_add_matches(found, chooser->request->more_names, pattern);
    bool has_nothing_to_miss = chooser->is_excluding && !nodeset_count(chooser->selected);
    bool ok = nodeset_count(found) || has_nothing_to_miss ||
              error_set(err,
                        "the pattern '%s' matches no node of the inventory; mend it, or name "
                        "the inventory with -I",
                        pattern);
    nodeset_unite(out, found);
    nodeset_free(found);
    return ok;
}

static void observe(void *context, const struct nodeset *left, char operation,
                    const struct nodeset *operand)
{
    struct chooser *chooser = context;
    if (chooser->exclusion && chooser->is_excluding && operation == ',')
        exclusion_note(chooser->exclusion, chooser->selected, operand, true);
    else if (chooser->exclusion && !chooser->is_excluding && operation == '!')
        exclusion_note(chooser->exclusion, left, operand, true);
}

struct nodeset *chooser_parse(struct chooser *chooser, const char *text, struct error *err)
{
    if (text_is_blank(text)) {
        error_set(err, "a node set is empty; name some nodes");
        return NULL;
    }
    struct nodeset_scope scope = {add_group, add_matching, observe, chooser};
    return nodeset_parse(text, &scope, err);
}

/* A group, a run's name or an attribute's value may itself hold a query's operator. */
static bool is_plain_name(struct chooser *chooser, const char *word)
{
    word += *word == '@';
    if (!query_has_operator(word) || inventory_has_group(chooser->inventory, word))
        return true;
    if (!strchr(word, '=') && !text_starts_with(word, "run:"))
        return false;
    struct nodeset *nodes = nodeset_new();
    struct error unknown;
    bool is_found = strchr(word, '=')
                        ? add_having(chooser->inventory, word, nodes, &unknown)
                        : ask_caller(chooser->request, word, nodes, &unknown) == LOOKUP_FOUND;
    nodeset_free(nodes);
    return is_found;
}

/* `text` is one query, or names with blanks between. */
static bool add_query(struct chooser *chooser, const char *text, struct nodeset *out,
                      struct error *err)
{
    struct strlist words = {0};
    strlist_split(&words, text, " ");
    bool is_query = false;
    for (size_t i = 0; !is_query && i < words.count; i++)
        is_query = !is_plain_name(chooser, words.items[i]);
    bool ok = true;
    for (size_t i = 0; ok && !is_query && i < words.count; i++)
        ok = add_group(chooser, words.items[i] + (*words.items[i] == '@'), out, err);
    strlist_free(&words);
    if (!is_query)
        return ok;
    struct nodeset_scope scope = {.group = add_group, .pattern = add_matching, .context = chooser};
    struct nodeset *nodes = query_evaluate(text, &scope, err);
    if (!nodes)
        return false;
    nodeset_unite(out, nodes);
    nodeset_free(nodes);
    return true;
}

struct nodeset *chooser_parse_groups(struct chooser *chooser, const char *text, struct error *err)
{
    struct strlist queries = {0};
    strlist_split(&queries, text, ",");
    struct nodeset *nodes = nodeset_new();
    bool ok = text[strspn(text, ", ")] || error_set(err, "a group's name is empty");
    for (size_t i = 0; ok && i < queries.count; i++)
        ok = add_query(chooser, queries.items[i], nodes, err);
    strlist_free(&queries);
    if (ok)
        return nodes;
    nodeset_free(nodes);
    return NULL;
}

bool chooser_check_exclusion(const struct chooser *chooser, const struct nodeset *left,
                             bool may_refuse, struct error *err)
{
    struct error doubt;
    bool is_near = !exclusion_check_near(chooser->exclusion, left, &doubt);
    if (!is_near && exclusion_check_known(chooser->exclusion, left, &doubt))
        return true;
    if (may_refuse && (is_near || chooser->has_drawn))
        return error_set(err, "%s", doubt.text);
    notice("%s", doubt.text);
    return true;
}

static struct nodeset *parse_selector(struct chooser *chooser, const char *text, struct error *err)
{
    chooser->exclusion = exclusion_new(chooser->inventory);
    struct nodeset *nodes = chooser_parse(chooser, text, err);
    if (nodes && !chooser_check_exclusion(chooser, nodes, !chooser->request->is_preview, err)) {
        nodeset_free(nodes);
        nodes = NULL;
    }
    exclusion_free(chooser->exclusion);
    chooser->exclusion = NULL;
    return nodes;
}

/* `NODE1` is the inventory's `node1`, with its address, and is not run a second time. */
static struct nodeset *respell(const struct inventory *inventory, struct nodeset *nodes)
{
    const struct nodeset *known = inventory_nodes(inventory);
    if (!nodes || !nodeset_count(known) || (nodeset_is_plain(nodes) && nodeset_is_plain(known)))
        return nodes;
    struct nodeset *spelled = nodeset_new();
    for (size_t i = 0; i < nodeset_count(nodes); i++) {
        char name[NODE_NAME_SIZE];
        nodeset_name(nodes, i, name);
        inventory_respell(inventory, name);
        nodeset_add(spelled, name);
    }
    nodeset_free(nodes);
    return spelled;
}

struct nodeset *chooser_evaluate(struct chooser *chooser, const struct selector *selector,
                                 struct error *err)
{
    struct inventory *inventory = chooser->inventory;
    bool is_stdin = selector->kind == SELECT_NODES && strcmp(selector->text, "-") == 0;
    switch (is_stdin ? SELECT_HOSTFILE : selector->kind) {
    case SELECT_ALL:
        return chooser_parse_groups(chooser, "all", err);
    case SELECT_GROUP:
        return respell(inventory, chooser_parse_groups(chooser, selector->text, err));
    case SELECT_NODES:
        return respell(inventory, parse_selector(chooser, selector->text, err));
    case SELECT_HOSTFILE:
        return respell(inventory, inventory_read_hostfile(inventory, selector->text, err));
    }
    abort();
}
