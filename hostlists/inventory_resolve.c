#include "common/alloc.h"
#include "common/buffer.h"
#include "common/text.h"
#include "hostlists/attribute.h"
#include "hostlists/inventory_private.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    DEPTH_LIMIT = 64
};

struct resolver {
    struct inventory *inventory;
    const struct group *path[DEPTH_LIMIT]; /* the groups under way, to name a cycle */
    size_t depth;
    const char *qualifier;
    bool is_blamed;
    bool needs_command; /* the entry under way does */
    bool has_read_role;
    bool has_read_gpus;
};

static bool resolve_group(struct resolver *resolver, struct group *group, struct error *err);

static struct group *group_at(const struct inventory *inventory, size_t index)
{
    return table_value_at(inventory->groups, index);
}

/* Only the innermost line is named: it is the one to mend. */
static bool blame(struct resolver *resolver, const struct deferred *deferred, struct error *err)
{
    if (!resolver->is_blamed)
        error_wrap(err, "%s:%u", deferred->origin.path, deferred->origin.line);
    resolver->is_blamed = true;
    return false;
}

/* Whether a host file, which is one source, says for itself what all, GPU or CPU is. */
static bool is_own_builtin(const struct inventory *overlay, const struct group *group)
{
    return group->claimants.count || group->first_deferred ||
           nodeset_count(overlay->decided[group->index]);
}

static bool follow_group(void *context, const char *name, struct nodeset *out, struct error *err)
{
    struct resolver *resolver = context;
    const struct inventory *inventory = resolver->inventory;
    struct group *group = NULL;
    if (resolver->qualifier) {
        char *qualified = alloc_format("%s:%s", resolver->qualifier, name);
        group = inventory_find_group(inventory, qualified);
        free(qualified);
    }
    if (!group)
        group = inventory_find_group(inventory, name);

    const struct nodeset *members = NULL;
    bool is_own = group && (group->index >= BUILTIN_COUNT || is_own_builtin(inventory, group));
    if (inventory->parent && !is_own) {
        members = inventory_group(inventory->parent, name, err);
    } else if (!group || resolve_group(resolver, group, err)) {
        name = group ? group->name : name;
        if (!inventory->parent && inventory_is_live(inventory, name))
            return resolver->needs_command = true;
        members = inventory_group(inventory, name, err);
    }
    if (!members)
        return false;
    nodeset_unite(out, members);
    return inventory_charge(resolver->inventory, nodeset_count(members), err);
}

static bool follow_pattern(void *context, const char *pattern, struct nodeset *out,
                           struct error *err)
{
    struct inventory *inventory = ((struct resolver *)context)->inventory;
    size_t tried = nodeset_count(inventory->nodes);
    if (!inventory_check_whole(inventory->parent ? inventory->parent : inventory, err))
        return false;
    if (inventory->parent) {
        nodeset_add_matches(out, inventory->parent->nodes, pattern);
        tried += nodeset_count(inventory->parent->nodes);
    }
    nodeset_add_matches(out, inventory->nodes, pattern);
    return inventory_charge(inventory, tried, err);
}

static bool resolve_deferred(struct resolver *resolver, struct deferred *deferred,
                             struct error *err)
{
    if (deferred->nodes)
        return true;
    const char *outer = resolver->qualifier;
    bool outer_needs_command = resolver->needs_command;
    resolver->qualifier = deferred->qualifier;
    resolver->needs_command = false;
    struct nodeset_scope scope = {
        .group = follow_group, .pattern = follow_pattern, .context = resolver};
    struct nodeset *nodes = nodeset_parse(deferred->text, &scope, err);
    deferred->is_live = resolver->needs_command;
    resolver->qualifier = outer;
    resolver->needs_command = outer_needs_command;
    if (!nodes)
        return blame(resolver, deferred, err);
    if (deferred->is_live) {
        nodeset_free(nodes);
        nodes = nodeset_new();
    }
    deferred->nodes = nodes;
    /* A host file lists what it takes from the inventory's groups. */
    return !resolver->inventory->parent || inventory_add(resolver->inventory, NULL, nodes, err);
}

static bool unite_claimants(struct resolver *resolver, struct group *group, struct error *err)
{
    struct nodeset *united = nodeset_new();
    size_t total = 0;
    bool is_live = false;
    bool ok = true;
    for (size_t i = 0; ok && i < group->claimants.count; i++) {
        struct group *full = inventory_find_group(resolver->inventory, group->claimants.items[i]);
        ok = resolve_group(resolver, full, err);
        nodeset_unite(united, full->members);
        total += nodeset_count(full->members);
        is_live |= full->is_live;
        if (!group->fault)
            group->fault = full->fault;
        if (!group->clash)
            group->clash = alloc_text(full->clash);
    }
    group->is_live |= is_live;
    bool are_equal = is_live ? group->claimants.count == 1
                             : total == nodeset_count(united) * group->claimants.count;
    group->is_ambiguous = (!are_equal || group->clash) && group->index >= BUILTIN_COUNT;
    nodeset_unite(group->members, united);
    nodeset_free(united);
    return ok;
}

static bool is_not_head(void *facts, const char *name)
{
    char *role = facts_get(facts, name, "role");
    bool is_head = role && strcasecmp(role, "head") == 0;
    free(role);
    return !is_head;
}

static bool has_gpus(void *facts, const char *name)
{
    char *gpus = facts_get(facts, name, "gpus");
    bool has_some = gpus && gpus[strspn(gpus, "0")];
    free(gpus);
    return has_some;
}

static bool lacks_gpus(void *facts, const char *name)
{
    return !has_gpus(facts, name);
}

static void keep_workers(struct resolver *resolver, struct nodeset *nodes)
{
    const struct inventory *inventory = resolver->inventory;
    resolver->has_read_role = true;
    nodeset_subtract(nodes, inventory->kept_out);
    if (facts_mention(inventory->facts, "role"))
        nodeset_filter(nodes, is_not_head, inventory->facts);
}

/* Asks for `all` only where a file defines it for these nodes, since that file may name GPU. */
static bool keep_members_of_all(struct resolver *resolver, struct nodeset *nodes, struct error *err)
{
    struct nodeset *decided = nodeset_copy(nodes);
    nodeset_intersect(decided, resolver->inventory->decided[BUILTIN_ALL]);
    bool needs_all = nodeset_count(decided) > 0;
    nodeset_free(decided);
    if (!needs_all) {
        keep_workers(resolver, nodes);
        return true;
    }
    struct group *all = group_at(resolver->inventory, BUILTIN_ALL);
    if (!resolve_group(resolver, all, err))
        return false;
    nodeset_intersect(nodes, all->members);
    return true;
}

static bool keep_of_kind(struct resolver *resolver, enum builtin kind, struct nodeset *nodes,
                         struct error *err)
{
    if (kind == BUILTIN_ALL) {
        keep_workers(resolver, nodes);
        return true;
    }
    struct facts *facts = resolver->inventory->facts;
    struct group *gpu = group_at(resolver->inventory, BUILTIN_GPU);
    if (!keep_members_of_all(resolver, nodes, err) ||
        (kind == BUILTIN_CPU && !resolve_group(resolver, gpu, err)))
        return false;
    resolver->has_read_gpus = true;
    if (kind == BUILTIN_CPU)
        nodeset_subtract(nodes, gpu->members);
    nodeset_filter(nodes, kind == BUILTIN_GPU ? has_gpus : lacks_gpus, facts);
    return true;
}

/* A source that defines the group has decided for its own nodes. The others go by attributes. */
static bool derive(struct resolver *resolver, struct group *group, struct error *err)
{
    if (resolver->inventory->parent && is_own_builtin(resolver->inventory, group))
        return true;
    struct nodeset *nodes = nodeset_copy(resolver->inventory->nodes);
    nodeset_subtract(nodes, resolver->inventory->decided[group->index]);
    if (nodeset_count(nodes) && !group->fault && !inventory_is_whole(resolver->inventory))
        group->fault = resolver->inventory->faults.items[0];
    bool had_any = nodeset_count(nodes) > 0;
    bool ok = !had_any || keep_of_kind(resolver, (enum builtin)group->index, nodes, err);
    /* CPU is what GPU leaves of all, so neither of those may be only a part. */
    for (size_t i = 0; had_any && !group->fault && i < group->index; i++)
        if (group_at(resolver->inventory, i)->is_live)
            group->fault = "it follows from all or GPU, which needs a command; define it too";
    nodeset_unite(group->members, nodes);
    nodeset_free(nodes);
    return ok;
}

static bool check_path(const struct resolver *resolver, const struct group *group,
                       struct error *err)
{
    size_t start = 0;
    while (start < resolver->depth && resolver->path[start] != group)
        start++;
    if (start == resolver->depth)
        return start < DEPTH_LIMIT ||
               error_set(err, "groups are nested deeper than the limit of %d", DEPTH_LIMIT);
    struct buffer cycle = {0};
    for (; start < resolver->depth; start++)
        buffer_format(&cycle, "%s -> ", resolver->path[start]->name);
    error_set(err, "groups form a cycle: %s%s; take one out of it", buffer_text(&cycle),
              group->name);
    buffer_free(&cycle);
    return false;
}

static bool resolve_group(struct resolver *resolver, struct group *group, struct error *err)
{
    if (group->is_resolved)
        return true;
    if (!check_path(resolver, group, err))
        return false;
    resolver->path[resolver->depth++] = group;
    for (struct deferred *part = group->first_deferred; part; part = part->next_of_group) {
        if (!resolve_deferred(resolver, part, err))
            return false;
        nodeset_unite(group->members, part->nodes);
        group->is_live |= part->is_live;
    }
    if (!unite_claimants(resolver, group, err) ||
        (group->index < BUILTIN_COUNT && !derive(resolver, group, err)))
        return false;
    if (group->index == BUILTIN_ALL)
        nodeset_subtract(group->members, resolver->inventory->kept_out);
    resolver->depth--;
    group->is_resolved = true;
    return true;
}

/* After a failure: where a folder was read, only the groups under way are given up. */
static bool go_on(struct resolver *resolver, enum fault_reach reach, struct error *err)
{
    struct inventory *inventory = resolver->inventory;
    const char *fault = inventory->has_folder ? inventory_add_fault(inventory, reach, err) : NULL;
    while (fault && resolver->depth) {
        struct group *group = group_at(inventory, resolver->path[--resolver->depth]->index);
        group->fault = group->fault ? group->fault : fault;
        group->is_resolved = true;
    }
    resolver->is_blamed = false;
    return fault != NULL;
}

/* all, GPU and CPU follow from `role` and `gpus`, so those are given out first, in that order. */
static unsigned turn_of(const char *name)
{
    return strcasecmp(name, "role") == 0 ? 0 : strcasecmp(name, "gpus") == 0 ? 1 : 2;
}

static bool give_attribute(struct resolver *resolver, struct deferred *deferred, const char *name,
                           const char *value, struct error *err)
{
    struct inventory *inventory = resolver->inventory;
    if (!resolve_deferred(resolver, deferred, err))
        return false;
    if (deferred->is_live)
        return error_set(err, "'%s' needs a command, so it cannot be given attributes here",
                         deferred->text);
    if ((turn_of(name) == 0 && resolver->has_read_role) ||
        (turn_of(name) == 1 && resolver->has_read_gpus))
        return error_set(err,
                         "groups form a cycle: '%s' follows from %s, which this line sets; name "
                         "the nodes instead",
                         deferred->text, name);
    return inventory_charge(inventory, nodeset_count(deferred->nodes), err) &&
           facts_set(inventory->facts, deferred->nodes, name, value, &deferred->origin, err);
}

static bool give_attributes(struct resolver *resolver, unsigned turn, struct error *err)
{
    for (struct deferred *entry = resolver->inventory->first_deferred; entry; entry = entry->next) {
        for (size_t i = 0; i < entry->attributes.count; i++) {
            char *name = alloc_text(entry->attributes.items[i]);
            const char *value = text_cut(name, '=');
            bool ok = turn_of(name) != turn || give_attribute(resolver, entry, name, value, err) ||
                      blame(resolver, entry, err) ||
                      go_on(resolver,
                            attribute_is_for_connecting(text_lower(name)) ? REACH_CONNECTIONS
                                                                          : REACH_ATTRIBUTES,
                            err);
            free(name);
            if (!ok)
                return false;
        }
    }
    return true;
}

static void list_groups(struct inventory *inventory)
{
    for (size_t i = 0; i < table_count(inventory->groups); i++) {
        const struct group *group = group_at(inventory, i);
        const char *colon = strchr(group->name, ':');
        const struct group *alias = colon ? inventory_find_group(inventory, colon + 1) : NULL;
        bool is_repeat = alias && !alias->is_ambiguous && !alias->fault &&
                         strlist_has(&alias->claimants, group->name) &&
                         nodeset_count(alias->members) == nodeset_count(group->members);
        if (!group->is_ambiguous && !group->fault && !is_repeat)
            strlist_add(inventory_is_live(inventory, group->name) ? &inventory->live_names
                                                                  : &inventory->listed_groups,
                        group->name);
    }
}

static void index_spellings(struct inventory *inventory)
{
    if (nodeset_is_plain(inventory->nodes))
        return;
    for (size_t i = 0; i < nodeset_count(inventory->nodes); i++) {
        char name[NODE_NAME_SIZE];
        char lower[NODE_NAME_SIZE];
        size_t length = strlen(nodeset_name(inventory->nodes, i, name));
        if (strcmp(text_lower(memcpy(lower, name, length + 1)), name) != 0)
            table_keep_first(inventory->spellings, lower, name);
    }
}

bool inventory_resolve(struct inventory *inventory, struct error *err)
{
    struct resolver resolver = {.inventory = inventory};
    for (unsigned turn = 0; turn <= turn_of(""); turn++)
        if (!give_attributes(&resolver, turn, err))
            return false;
    for (struct deferred *entry = inventory->first_deferred; entry; entry = entry->next)
        if (inventory->parent && !resolve_deferred(&resolver, entry, err))
            return false;
    for (size_t i = 0; i < table_count(inventory->groups); i++)
        if (!resolve_group(&resolver, group_at(inventory, i), err) &&
            !go_on(&resolver, REACH_NAMED, err))
            return false;
    for (struct deferred *entry = inventory->first_deferred; entry; entry = entry->next)
        if (!resolve_deferred(&resolver, entry, err) && !go_on(&resolver, REACH_NAMED, err))
            return false;
    list_groups(inventory);
    index_spellings(inventory);
    return true;
}
