#include "hostlists/selection.h"

#include "common/alloc.h"
#include "common/notice.h"
#include "hostlists/exclusion.h"
#include "hostlists/facts.h"
#include "hostlists/filter.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

struct selection {
    struct inventory *inventory;
    struct nodeset *names;
    struct nodeset *named; /* all that was mentioned, excluded or not */
    char *network;
    struct node *nodes;
};

/* The state of one selection_resolve. */
struct chooser {
    const struct selection_request *request;
    struct selection *selection;
    struct exclusion *exclusion; /* where what the present text leaves out is noted, or NULL */
    bool is_excluding;
    bool has_drawn; /* nodes came from the inventory, so the user has not seen their names */
    struct nodeset *job;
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
    *request = (struct selection_request){0};
}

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
        filter_where(nodes, inventory_facts(inventory), test, err) &&
        (nodeset_count(nodes) || error_set(err, "unknown group '%s': no node has that", test));
    nodeset_unite(out, nodes);
    nodeset_free(nodes);
    return ok;
}

static bool add_group(void *context, const char *name, struct nodeset *out, struct error *err)
{
    struct chooser *chooser = context;
    struct inventory *inventory = chooser->selection->inventory;
    enum lookup elsewhere = ask_caller(chooser->request, name, out, err);
    if (elsewhere != LOOKUP_UNKNOWN)
        return elsewhere == LOOKUP_FOUND;

    bool is_listed = inventory_has_group(inventory, name);
    const struct nodeset *members = NULL;
    if (!is_listed && strcasecmp(name, "job") == 0) {
        if (!chooser->job)
            chooser->job = inventory_read_job(inventory, err);
        members = chooser->job;
    } else if (!inventory_sources(inventory)->count) {
        /* Even GPU, which would be empty, and so leave nothing out. */
        return error_set(err,
                         "the group '%s' needs an inventory, and none was found; name one with -I, "
                         "or put host lists in ~/.config/clusrun/hostlists",
                         name);
    } else {
        chooser->has_drawn |= !chooser->is_excluding;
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
    struct nodeset *found = nodeset_new();
    nodeset_add_matches(found, inventory_nodes(chooser->selection->inventory), pattern);
    chooser->has_drawn |= !chooser->is_excluding;
    if (chooser->is_excluding)
        nodeset_add_matches(found, chooser->selection->names, pattern);
    bool ok = nodeset_count(found) ||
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
        exclusion_note(chooser->exclusion, chooser->selection->names, operand, true);
    else if (chooser->exclusion && !chooser->is_excluding && operation == '!')
        exclusion_note(chooser->exclusion, left, operand, true);
}

static struct nodeset *parse(struct chooser *chooser, const char *text, struct error *err)
{
    if (!text[strspn(text, " \t\r\n")]) {
        error_set(err, "a node set is empty; name some nodes");
        return NULL;
    }
    struct nodeset_scope scope = {add_group, add_matching, observe, chooser};
    return nodeset_parse(text, &scope, err);
}

static struct nodeset *parse_groups(struct chooser *chooser, const char *text, struct error *err)
{
    struct strlist names = {0};
    strlist_split(&names, text, ", ");
    struct nodeset *nodes = nodeset_new();
    bool ok = names.count || error_set(err, "a group's name is empty");
    for (size_t i = 0; ok && i < names.count; i++)
        ok = add_group(chooser, names.items[i] + (*names.items[i] == '@'), nodes, err);
    strlist_free(&names);
    if (ok)
        return nodes;
    nodeset_free(nodes);
    return NULL;
}

/* A name that nothing knows is no error where the user has typed out the selection as well. */
static bool check_exclusion(const struct chooser *chooser, const struct nodeset *left,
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
    chooser->exclusion = exclusion_new(chooser->selection->inventory);
    struct nodeset *nodes = parse(chooser, text, err);
    if (nodes && !check_exclusion(chooser, nodes, !chooser->request->is_preview, err)) {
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
        struct target target;
        struct error unused;
        nodeset_name(nodes, i, name);
        if (!inventory_spell(inventory, name) && target_parse(name, &target, &unused) &&
            inventory_spell(inventory, target.host)) {
            char *host = name + (*target.user ? strlen(target.user) + 1 : 0);
            memcpy(host + (*host == '['), target.host, strlen(target.host));
        }
        nodeset_add(spelled, name);
    }
    nodeset_free(nodes);
    return spelled;
}

static struct nodeset *evaluate(struct chooser *chooser, const struct selector *selector,
                                struct error *err)
{
    struct inventory *inventory = chooser->selection->inventory;
    switch (selector->kind) {
    case SELECT_ALL:
        return parse_groups(chooser, "all", err);
    case SELECT_GROUP:
        return respell(inventory, parse_groups(chooser, selector->text, err));
    case SELECT_NODES:
        return respell(inventory, parse_selector(chooser, selector->text, err));
    case SELECT_HOSTFILE:
        return respell(inventory, inventory_read_hostfile(inventory, selector->text, err));
    }
    abort();
}

static bool refuse_empty(const struct chooser *chooser, struct error *err)
{
    const struct selection_request *request = chooser->request;
    const struct selection *selection = chooser->selection;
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

static bool gather(struct chooser *chooser, struct error *err)
{
    const struct selection_request *request = chooser->request;
    struct selection *selection = chooser->selection;
    const struct selector whole_limit = {SELECT_NODES, (char *)request->limit};
    const struct selector *selectors = request->selector_count ? request->selectors : &whole_limit;
    if (!request->selector_count && !request->limit)
        return error_set(err, "no nodes are selected; use -a, -g GROUP or -w SET");

    for (size_t i = 0; i == 0 || i < request->selector_count; i++) {
        struct nodeset *nodes = evaluate(chooser, &selectors[i], err);
        if (!nodes)
            return false;
        nodeset_unite(selection->named, nodes);
        (i && request->intersect ? nodeset_intersect : nodeset_unite)(selection->names, nodes);
        nodeset_free(nodes);
        if (nodeset_count(selection->named) > NODESET_LIMIT)
            return error_set(err, "the selection is past the limit of ten million nodes");
    }
    return nodeset_count(selection->names) || refuse_empty(chooser, err);
}

static bool collect_unwanted(struct chooser *chooser, struct nodeset *unwanted, struct error *err)
{
    const struct strlist *sets = &chooser->request->excludes;
    const struct strlist *groups = &chooser->request->exclude_groups;
    for (size_t i = 0; i < sets->count + groups->count; i++) {
        struct nodeset *nodes = i < sets->count
                                    ? parse(chooser, sets->items[i], err)
                                    : parse_groups(chooser, groups->items[i - sets->count], err);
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
    return nodeset_count(selection->names) ||
           error_set(err, "no nodes are left after %s%.200s", step, detail);
}

static bool exclude(struct chooser *chooser, struct error *err)
{
    struct selection *selection = chooser->selection;
    struct nodeset *unwanted = nodeset_new();
    chooser->exclusion = exclusion_new(selection->inventory);
    chooser->is_excluding = true;
    bool ok = collect_unwanted(chooser, unwanted, err);
    if (ok) {
        exclusion_note(chooser->exclusion, selection->names, unwanted, false);
        exclusion_apply(chooser->exclusion, selection->names, unwanted);
        nodeset_unite(selection->named, unwanted);
        ok = has_any_left(selection, "the exclusions", "", err) &&
             check_exclusion(chooser, selection->names, true, err);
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
    struct strlist states = {0};
    strlist_split(&states, text, ", ");
    bool ok =
        filter_states(selection->names, facts, inventory_nodes(selection->inventory), &states, err);
    strlist_free(&states);
    if (ok && !nodeset_count(selection->names) && !facts_mention(facts, "state"))
        return error_set(err,
                         "no nodes are in the state %s, as the inventory gives no states; "
                         "-I slurm: asks Slurm for them",
                         text);
    return ok && has_any_left(selection, "asking for the state ", text, err);
}

static bool filter(struct selection *selection, const struct selection_request *request,
                   struct error *err)
{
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

static bool check_limit(struct chooser *chooser, struct error *err)
{
    const char *text = chooser->request->limit;
    if (!text || !chooser->request->selector_count)
        return true;
    struct nodeset *limit = evaluate(chooser, &(struct selector){SELECT_NODES, (char *)text}, err);
    if (!limit)
        return error_wrap(err, "the template's nodes");
    struct nodeset *outside = nodeset_copy(chooser->selection->names);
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

/* Builds what may fail now, so that selection_nodes cannot. */
static bool build_nodes(struct selection *selection, struct error *err)
{
    size_t count = nodeset_count(selection->names);
    selection->nodes = alloc_zeroed(count, sizeof *selection->nodes);
    for (size_t i = 0; i < count; i++) {
        char name[NODE_NAME_SIZE];
        if (!facts_make_node(inventory_facts(selection->inventory),
                             nodeset_name(selection->names, i, name), selection->network,
                             &selection->nodes[i], err))
            return false;
    }
    return true;
}

static bool choose(struct chooser *chooser, struct error *err)
{
    const struct selection_request *request = chooser->request;
    struct selection *selection = chooser->selection;
    if (request->verbose)
        inventory_announce(selection->inventory);
    if (!gather(chooser, err) || !exclude(chooser, err) || !filter(selection, request, err) ||
        !check_limit(chooser, err))
        return false;
    if (request->pick)
        nodeset_filter(selection->names, is_within_count, &(size_t){request->pick});
    /* Nodes with no attributes cannot fail, and a caller that wants only names never pays. */
    bool may_fail =
        selection->network || table_count(facts_names(inventory_facts(selection->inventory)));
    return !may_fail || build_nodes(selection, err);
}

struct selection *selection_resolve(const struct selection_request *request, struct error *err)
{
    struct inventory *inventory = inventory_load(&request->inventories, err);
    if (!inventory)
        return NULL;
    struct selection *selection = alloc_zeroed(1, sizeof *selection);
    *selection = (struct selection){.inventory = inventory,
                                    .names = nodeset_new(),
                                    .named = nodeset_new(),
                                    .network = alloc_text(request->network)};
    struct chooser chooser = {.request = request, .selection = selection};
    bool ok = choose(&chooser, err);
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
    if (nodeset_has(inventory_nodes(selection->inventory), word))
        return true;
    char name[NODE_NAME_SIZE];
    for (size_t i = 0; i < nodeset_count(selection->named); i++)
        if (differs_only_in_numbers(nodeset_name(selection->named, i, name), word))
            return true;
    return false;
}
