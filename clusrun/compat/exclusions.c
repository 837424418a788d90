#include "clusrun/compat/exclusions.h"

#include "clusrun/config/config.h"
#include "clusrun/run/select.h"
#include "clusrun/verbs/table.h"
#include "common/alloc.h"
#include "common/notice.h"
#include "common/text.h"
#include "hostlists/command.h"

#include <stdlib.h>
#include <string.h>

/* An inventory may spell a host in another letter case than the call did. */
static const char *with_lower_host(char *name)
{
    char *at = strrchr(name, '@');
    text_lower(at ? at : name);
    return name;
}

static struct nodeset *with_lower_hosts(const struct nodeset *nodes)
{
    struct nodeset *lower = nodeset_new();
    char name[NODE_NAME_SIZE];
    for (size_t i = 0; i < nodeset_count(nodes); i++) {
        nodeset_name(nodes, i, name);
        nodeset_add(lower, with_lower_host(name));
    }
    return lower;
}

/*
 * A second name that the inventory does not know has no attributes, so the config's `where` says
 * nothing about it. This adds to `allowed` those that no other exclusion takes.
 */
static bool allow_unknown_names(const struct invocation *call, const struct nodeset *nodes,
                                struct nodeset *allowed, struct error *err)
{
    options_switch_off(call->options, OPTION_WHERE);
    struct selection *selection = select_nodes(call, UNSELECTED_ASKS, err);
    if (!selection)
        return false;
    for (size_t i = 0; i < selection_count(selection); i++) {
        char name[NODE_NAME_SIZE];
        nodeset_name(selection_names(selection), i, name);
        if (!nodeset_has(nodes, name) && !inventory_spell(selection_inventory(selection), name))
            nodeset_add(allowed, with_lower_host(name));
    }
    selection_free(selection);
    return true;
}

/*
 * Those of `names` that the config's exclusions leave, with their hosts in lower case. `names` are
 * the `nodes` and their second names. Only if there are exclusions is an inventory read.
 */
static struct nodeset *find_allowed(const struct nodeset *nodes, const struct nodeset *names,
                                    struct error *err)
{
    /* The inventory that the exclusions need is waiting for this call, and must be whole. */
    if (command_is_our_caller())
        return with_lower_hosts(names);
    struct invocation call = {.verbs = verb_table,
                              .verb = verb_find(verb_table, NULL),
                              .options = options_new(),
                              .outputs = command_outputs_new()};
    MUST(!options_set(call.options, OPTION_ALLOW_EMPTY, NULL, NULL, err));
    MUST(!options_set(call.options, OPTION_NO_SUMMARY, NULL, NULL, err));
    struct nodeset *allowed = NULL;
    if (!config_apply(&call, err)) {
        /* The error is set. */
    } else if (options_has(call.options, OPTION_EXCLUDE) ||
               options_has(call.options, OPTION_EXCLUDE_GROUP) ||
               options_has(call.options, OPTION_WHERE)) {
        char *folded = nodeset_fold(names);
        MUST(!options_set(call.options, OPTION_NODES, folded, NULL, err));
        free(folded);
        options_switch_off(call.options, OPTION_STATE);
        options_switch_off(call.options, OPTION_READY);
        struct selection *selection = select_nodes(&call, UNSELECTED_ASKS, err);
        allowed = selection ? with_lower_hosts(selection_names(selection)) : NULL;
        selection_free(selection);
    } else {
        allowed = with_lower_hosts(names);
    }
    if (allowed && options_has(call.options, OPTION_WHERE) &&
        nodeset_count(names) > nodeset_count(nodes) &&
        !allow_unknown_names(&call, nodes, allowed, err)) {
        nodeset_free(allowed);
        allowed = NULL;
    }
    command_outputs_release(call.outputs);
    config_free(call.config);
    options_free(call.options);
    return allowed;
}

/* The node's second name, or else its only one. */
static const char *other_name(const struct table *other_names, const char *name)
{
    const char *other = other_names ? table_get(other_names, name, strlen(name)) : NULL;
    return other ? other : name;
}

static bool is_allowed(const struct nodeset *allowed, const char *name)
{
    char *copy = alloc_text(name);
    bool has = nodeset_has(allowed, with_lower_host(copy));
    free(copy);
    return has;
}

struct nodeset *exclusions_apply(const struct nodeset *nodes, const struct table *other_names,
                                 struct error *err)
{
    char name[NODE_NAME_SIZE];
    struct nodeset *names = nodeset_copy(nodes);
    for (size_t rank = 0; other_names && rank < nodeset_count(nodes); rank++)
        nodeset_add(names, other_name(other_names, nodeset_name(nodes, rank, name)));
    struct nodeset *allowed = find_allowed(nodes, names, err);
    nodeset_free(names);
    if (!allowed)
        return NULL;
    struct nodeset *left = nodeset_new();
    struct nodeset *excluded = nodeset_new();
    for (size_t rank = 0; rank < nodeset_count(nodes); rank++) {
        nodeset_name(nodes, rank, name);
        bool stays =
            is_allowed(allowed, name) && is_allowed(allowed, other_name(other_names, name));
        nodeset_add(stays ? left : excluded, name);
    }
    char *folded = nodeset_fold(excluded);
    if (!nodeset_count(left)) {
        error_set(err, "clusrun's config excludes %.300s; nothing was run", folded);
        nodeset_free(left);
        left = NULL;
    } else if (*folded) {
        notice("leaving out %s, as clusrun's config excludes that", folded);
    }
    free(folded);
    nodeset_free(excluded);
    nodeset_free(allowed);
    return left;
}
