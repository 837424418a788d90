#include "hostlists/selection.h"

#include "common/alloc.h"
#include "common/notice.h"
#include "hostlists/chooser.h"
#include "hostlists/facts.h"
#include "hostlists/filter.h"
#include "hostlists/unfollowed.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

struct selection {
    struct inventory *inventory;
    struct nodeset *names;
    struct nodeset *named; /* all that was mentioned, excluded or not */
    char *network;
    struct strlist revealed;
    bool allows_empty;
    struct node *nodes;
};

void selection_request_add(struct selection_request *request, enum selector_kind kind,
                           const char *text)
{
    request->selectors =
        alloc_resize(request->selectors, request->selector_count + 1, sizeof *request->selectors);
    request->selectors[request->selector_count++] = (struct selector){kind, alloc_text(text)};
}

void selection_request_free(struct selection_request *request)
{
    for (size_t i = 0; i < request->selector_count; i++)
        free(request->selectors[i].text);
    free(request->selectors);
    strlist_free(&request->inventories);
    strlist_free(&request->excludes);
    strlist_free(&request->exclude_groups);
    strlist_free(&request->states);
    strlist_free(&request->where);
    strlist_free(&request->revealed);
    *request = (struct selection_request){0};
}

static bool refuse_empty(const struct selection *selection, const struct selection_request *request,
                         struct error *err)
{
    if (request->intersect && nodeset_count(selection->named))
        return error_set(err, "no nodes are selected: with HPC Pack switches a node must match "
                              "every selector, and none does");
    const struct selector *first = request->selectors;
    const char *text = !request->selector_count ? request->limit
                       : first->text            ? first->text
                                                : "all";
    return error_set(err, "no nodes are selected: '%.200s' is empty%s", text,
                     request->selector_count > 1 ? ", as are the other selectors" : "");
}

static bool gather(struct selection *selection, struct chooser *chooser, struct error *err)
{
    const struct selection_request *request = chooser->request;
    const struct selector whole_limit = {SELECT_NODES, (char *)request->limit};
    const struct selector *selectors = request->selector_count ? request->selectors : &whole_limit;
    if (!request->selector_count && !request->limit)
        return error_set(err, "no nodes are selected; use -a, -g GROUP or -w SET");

    for (size_t i = 0; i == 0 || i < request->selector_count; i++) {
        struct nodeset *nodes = chooser_evaluate(chooser, &selectors[i], err);
        if (!nodes)
            return false;
        (i && request->intersect ? nodeset_intersect : nodeset_unite)(selection->names, nodes);
        if (i) {
            nodeset_unite(selection->named, nodes);
            nodeset_free(nodes);
        } else {
            selection->named = nodes;
        }
        if (nodeset_count(selection->named) > NODESET_LIMIT)
            return error_set(err, "the selection is past the limit of ten million nodes");
    }
    return nodeset_count(selection->names) || request->allows_empty ||
           refuse_empty(selection, request, err);
}

static bool collect_unwanted(struct chooser *chooser, struct nodeset *unwanted, struct error *err)
{
    const struct strlist *sets = &chooser->request->excludes;
    const struct strlist *groups = &chooser->request->exclude_groups;
    for (size_t i = 0; i < sets->count + groups->count; i++) {
        struct nodeset *nodes =
            i < sets->count ? chooser_parse(chooser, sets->items[i], err)
                            : chooser_parse_groups(chooser, groups->items[i - sets->count], err);
        if (!nodes)
            return false;
        nodeset_unite(unwanted, nodes);
        nodeset_free(nodes);
        if (nodeset_count(unwanted) > NODESET_LIMIT)
            return error_set(err, "the exclusions are past the limit of ten million nodes");
    }
    return true;
}

static bool has_any_left(const struct selection *selection, const char *step, const char *detail,
                         struct error *err)
{
    return nodeset_count(selection->names) || selection->allows_empty ||
           error_set(err, "no nodes are left after %s%.200s", step, detail);
}

static bool exclude(struct selection *selection, struct chooser *chooser, struct error *err)
{
    struct nodeset *unwanted = nodeset_new();
    chooser->exclusion = exclusion_new(selection->inventory);
    chooser->is_excluding = true;
    bool ok = collect_unwanted(chooser, unwanted, err);
    if (ok) {
        exclusion_note(chooser->exclusion, selection->names, unwanted, false);
        exclusion_apply(chooser->exclusion, selection->names, unwanted);
        nodeset_unite(selection->named, unwanted);
        ok = has_any_left(selection, "the exclusions", "", err) &&
             chooser_check_exclusion(chooser, selection->names, true, err);
    }
    exclusion_free(chooser->exclusion);
    chooser->exclusion = NULL;
    chooser->is_excluding = false;
    nodeset_free(unwanted);
    return ok;
}

static bool keep_in_states(struct selection *selection, const char *text, struct error *err)
{
    const struct facts *facts = inventory_facts(selection->inventory);
    bool had_any = nodeset_count(selection->names) > 0;
    struct strlist states = {0};
    strlist_split(&states, text, ", ");
    bool ok =
        filter_states(selection->names, facts, inventory_nodes(selection->inventory), &states, err);
    strlist_free(&states);
    if (ok && had_any && !nodeset_count(selection->names) && !facts_mention(facts, "state"))
        return error_set(err,
                         "no nodes are in the state %s, as the inventory gives no states; "
                         "-I slurm: asks Slurm for them",
                         text);
    if (ok && !facts_mention(facts, "state"))
        notice("every node counts as ready, as the inventory gives no states; -I slurm: asks Slurm "
               "for them");
    return ok && has_any_left(selection, "asking for the state ", text, err);
}

static bool filter(struct selection *selection, struct chooser *chooser, struct error *err)
{
    const struct selection_request *request = chooser->request;
    bool has_filter = request->states.count || request->ready || request->where.count;
    if (!inventory_check_nodes(selection->inventory, selection->names, has_filter, err))
        return false;
    chooser->has_consulted |= has_filter;
    char *states = strlist_join(&request->states, ",");
    bool ok = (!request->states.count || keep_in_states(selection, states, err)) &&
              (!request->ready || keep_in_states(selection, "online", err));
    free(states);
    for (size_t i = 0; ok && i < request->where.count; i++)
        ok = filter_where(selection->names, inventory_facts(selection->inventory),
                          request->where.items[i], err) &&
             has_any_left(selection, "--where ", request->where.items[i], err);
    return ok;
}

static bool is_outside(void *limit, const char *name)
{
    struct target target;
    struct error unused;
    return !nodeset_has(limit, name) &&
           !(target_parse(name, &target, &unused) && nodeset_has(limit, target.host));
}

static bool check_limit(struct selection *selection, struct chooser *chooser, struct error *err)
{
    const char *text = chooser->request->limit;
    if (!text || !chooser->request->selector_count)
        return true;
    struct nodeset *limit =
        chooser_evaluate(chooser, &(struct selector){SELECT_NODES, (char *)text}, err);
    if (!limit)
        return error_wrap(err, "the template's nodes");
    struct nodeset *outside = nodeset_copy(selection->names);
    nodeset_filter(outside, is_outside, limit);
    char *folded = nodeset_fold(outside);
    bool ok = !*folded ||
              error_set(err, "the template allows only %.300s; leave out %.300s", text, folded);
    free(folded);
    nodeset_free(outside);
    nodeset_free(limit);
    return ok;
}

static bool is_within_count(void *left, const char *name)
{
    (void)name;
    size_t *count = left;
    if (!*count)
        return false;
    --*count;
    return true;
}

static bool build_nodes(struct selection *selection, struct error *err)
{
    size_t count = nodeset_count(selection->names);
    selection->nodes = alloc_zeroed(count, sizeof *selection->nodes);
    for (size_t i = 0; i < count; i++) {
        char name[NODE_NAME_SIZE];
        if (!facts_make_node(inventory_facts(selection->inventory),
                             nodeset_name(selection->names, i, name), selection->network,
                             &selection->revealed, &selection->nodes[i], err))
            return false;
    }
    return true;
}

/*
 * Finds what may fail now, so that selection_nodes cannot. Nodes with no attributes cannot, and a
 * caller that wants only names does not pay for them.
 */
static bool check_nodes(struct selection *selection, struct error *err)
{
    const struct facts *facts = inventory_facts(selection->inventory);
    const struct table *described = facts_nodes(facts);
    size_t count = table_count(described);
    if (selection->network || count >= nodeset_count(selection->names) ||
        (count && !nodeset_is_plain(selection->names)))
        return build_nodes(selection, err);

    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        const char *name = table_key_at(described, i);
        struct node node = {0};
        ok = !nodeset_has(selection->names, name) ||
             facts_make_node(facts, name, NULL, &selection->revealed, &node, err);
        node_release(&node);
    }
    return ok;
}

static bool choose(struct selection *selection, struct chooser *chooser, struct error *err)
{
    const struct selection_request *request = chooser->request;
    strlist_add_all(&selection->revealed, &request->revealed);
    if (request->verbose)
        inventory_announce(selection->inventory);
    if (!gather(selection, chooser, err) || !exclude(selection, chooser, err) ||
        !filter(selection, chooser, err) || !check_limit(selection, chooser, err))
        return false;
    if (request->pick)
        nodeset_filter(selection->names, is_within_count, &(size_t){request->pick});
    return check_nodes(selection, err);
}

static void name_inventory(const struct inventory *inventory, struct error *err)
{
    char *sources = strlist_join(inventory_sources(inventory), ", ");
    struct error cause = *err;
    if (*sources)
        error_set(err, "%s (the inventory is %s)", cause.text, sources);
    free(sources);
}

/* What the user should know of the inventory that gave this outcome. */
static void comment(const struct selection *selection, const struct chooser *chooser, bool ok,
                    struct error *err)
{
    inventory_announce_fault(selection->inventory, ok ? "" : err->text);
    if (chooser->has_consulted)
        inventory_announce_shadowed(selection->inventory);
    if (ok)
        unfollowed_announce(selection->inventory, selection->names, chooser->request);
    else if (chooser->has_consulted)
        name_inventory(selection->inventory, err);
}

struct selection *selection_resolve(const struct selection_request *request, struct error *err)
{
    struct inventory *inventory =
        inventory_load_sharing(&request->inventories, request->outputs, err);
    if (!inventory)
        return NULL;
    struct selection *selection = alloc_zeroed(1, sizeof *selection);
    *selection = (struct selection){.inventory = inventory,
                                    .names = nodeset_new(),
                                    .network = alloc_text(request->network),
                                    .allows_empty = request->allows_empty};
    struct chooser chooser = {
        .request = request, .inventory = inventory, .selected = selection->names};
    bool ok = choose(selection, &chooser, err);
    comment(selection, &chooser, ok, err);
    nodeset_free(chooser.job);
    if (ok)
        return selection;
    selection_free(selection);
    return NULL;
}

void selection_free(struct selection *selection)
{
    if (!selection)
        return;
    for (size_t i = 0; selection->nodes && i < nodeset_count(selection->names); i++)
        node_release(&selection->nodes[i]);
    free(selection->nodes);
    free(selection->network);
    strlist_free(&selection->revealed);
    nodeset_free(selection->names);
    nodeset_free(selection->named);
    inventory_free(selection->inventory);
    free(selection);
}

size_t selection_count(const struct selection *selection)
{
    return nodeset_count(selection->names);
}

const struct node *selection_nodes(struct selection *selection)
{
    struct error unused;
    if (!selection->nodes)
        MUST(!build_nodes(selection, &unused));
    return selection->nodes;
}

struct nodeset *selection_parse(struct selection *selection, const char *text, struct error *err)
{
    static const struct selection_request none;
    struct chooser chooser = {.request = &none,
                              .inventory = selection->inventory,
                              .selected = selection->names,
                              .is_excluding = true};
    struct nodeset *nodes = chooser_parse(&chooser, text, err);
    nodeset_free(chooser.job);
    return nodes;
}

const struct nodeset *selection_names(const struct selection *selection)
{
    return selection->names;
}

const struct inventory *selection_inventory(const struct selection *selection)
{
    return selection->inventory;
}

static bool differs_only_in_numbers(const char *name, const char *word)
{
    while (*name && *word) {
        if (isdigit((unsigned char)*name) && isdigit((unsigned char)*word)) {
            name += strspn(name, "0123456789");
            word += strspn(word, "0123456789");
        } else if (*name++ != *word++) {
            return false;
        }
    }
    return *name == *word;
}

bool selection_knows(const struct selection *selection, const char *word)
{
    /* The words of a stray script are taken for nodes until its first bad line. */
    if (inventory_is_whole(selection->inventory) &&
        nodeset_has(inventory_nodes(selection->inventory), word))
        return true;
    char name[NODE_NAME_SIZE];
    for (size_t i = 0; i < nodeset_count(selection->named); i++)
        if (differs_only_in_numbers(nodeset_name(selection->named, i, name), word))
            return true;
    return false;
}
