#include "hostlists/inventory.h"

#include "common/alloc.h"
#include "common/notice.h"
#include "common/spelling.h"
#include "common/text.h"
#include "hostlists/group_sources.h"
#include "hostlists/inventory_private.h"

#include <stdlib.h>
#include <string.h>

static void group_free(void *value)
{
    struct group *group = value;
    free(group->name);
    free(group->spelling);
    free(group->clash);
    nodeset_free(group->members);
    strlist_free(&group->claimants);
    free(group);
}

static void deferred_free(struct deferred *deferred)
{
    while (deferred) {
        struct deferred *next = deferred->next;
        free(deferred->text);
        free(deferred->qualifier);
        strlist_free(&deferred->attributes);
        nodeset_free(deferred->nodes);
        free(deferred);
        deferred = next;
    }
}

static void live_groups_free(struct live_groups *live)
{
    for (size_t i = 0; i < live->set_count; i++)
        group_sources_free(live->sets[i]);
    free(live->sets);
    free(live->default_source);
    table_free(live->known, nodeset_free_value);
    free(live);
}

void inventory_free(struct inventory *inventory)
{
    if (!inventory)
        return;
    while (inventory->overlays) {
        struct inventory *overlay = inventory->overlays;
        inventory->overlays = overlay->next_overlay;
        inventory_free(overlay);
    }
    live_groups_free(inventory->live);
    command_outputs_release(inventory->outputs);
    nodeset_free(inventory->nodes);
    facts_free(inventory->facts);
    table_free(inventory->groups, group_free);
    table_free(inventory->spellings, free);
    strlist_free(&inventory->listed_groups);
    strlist_free(&inventory->live_names);
    table_free(inventory->unlisted_groups, nodeset_free_value);
    strlist_free(&inventory->sources);
    strlist_free(&inventory->faults);
    table_free(inventory->doubted, NULL);
    table_free(inventory->paths, NULL);
    deferred_free(inventory->first_deferred);
    nodeset_free(inventory->kept_out);
    nodeset_free(inventory->source_nodes);
    for (size_t i = 0; i < BUILTIN_COUNT; i++)
        nodeset_free(inventory->decided[i]);
    free(inventory);
}

const struct strlist *inventory_sources(const struct inventory *inventory)
{
    return &inventory->sources;
}

void inventory_announce(const struct inventory *inventory)
{
    for (size_t i = 0; i < inventory->sources.count; i++)
        notice("inventory: %s", inventory->sources.items[i]);
    if (!inventory->sources.count)
        notice("inventory: none was found");
}

const struct nodeset *inventory_nodes(const struct inventory *inventory)
{
    return inventory->nodes;
}

const struct facts *inventory_facts(const struct inventory *inventory)
{
    return inventory->facts;
}

bool inventory_spell(const struct inventory *inventory, char name[NODE_NAME_SIZE])
{
    if (nodeset_has(inventory->nodes, name))
        return true;
    char lower[NODE_NAME_SIZE];
    size_t length = strlen(name);
    text_lower(memcpy(lower, name, length + 1));
    const char *spelling = nodeset_has(inventory->nodes, lower)
                               ? lower
                               : table_get(inventory->spellings, lower, length);
    /* A user's name, unlike a host's, is another in another case. */
    const char *at = strrchr(name, '@');
    if (!spelling || (at && memcmp(name, spelling, (size_t)(at - name)) != 0))
        return false;
    memcpy(name, spelling, length + 1);
    return true;
}

void inventory_respell(const struct inventory *inventory, char name[NODE_NAME_SIZE])
{
    struct target target;
    struct error unused;
    if (!inventory_spell(inventory, name) && target_parse(name, &target, &unused) &&
        inventory_spell(inventory, target.host)) {
        char *host = name + (*target.user ? strlen(target.user) + 1 : 0);
        memcpy(host + (*host == '['), target.host, strlen(target.host));
    }
}

const struct strlist *inventory_group_names(const struct inventory *inventory)
{
    return &inventory->listed_groups;
}

struct group *inventory_find_group(const struct inventory *inventory, const char *name)
{
    char *key = text_lower(alloc_text(name));
    struct group *group = table_get(inventory->groups, key, strlen(key));
    free(key);
    if (group || !text_ends_with(name, "*"))
        return group;
    /* ClusterShell's spelling of all: `@*` and `@source:*`. */
    key = alloc_format("%.*sall", (int)strlen(name) - 1, name);
    if (!name[1] || text_ends_with(name, ":*"))
        group = inventory_find_group(inventory, key);
    free(key);
    return group;
}

bool inventory_has_group(const struct inventory *inventory, const char *name)
{
    return inventory_find_group(inventory, name) ||
           table_get(inventory->unlisted_groups, name, strlen(name));
}

static bool explain_group(const struct inventory *inventory, const char *name, struct error *err)
{
    const struct group *group = inventory_find_group(inventory, name);
    if (group && group->fault)
        return error_set(err, "the group '%s' is incomplete: %s", name, group->fault);
    if (group && group->clash)
        return error_set(err, "%s", group->clash);
    if (group) {
        char *choices = strlist_join(&group->claimants, " or ");
        error_set(err, "the group '%s' could mean different nodes; say %s", name, choices);
        free(choices);
        return false;
    }
    struct spelling spelling = {.typed = name};
    for (size_t i = 0; i < table_count(inventory->groups); i++) {
        group = table_value_at(inventory->groups, i);
        spelling_offer(&spelling, group->name);
    }
    if (facts_mention(inventory->facts, name))
        return error_set(err, "unknown group '%s'; for the attribute, say --where %s", name, name);
    if (spelling.nearest)
        return error_set(err, "unknown group '%s'; did you mean '%s'?", name, spelling.nearest);
    return error_set(err, "unknown group '%s'; `clusrun nodes --groups` lists the groups", name);
}

const struct nodeset *inventory_written_group(const struct inventory *inventory, const char *name,
                                              struct error *err)
{
    const struct group *group = inventory_find_group(inventory, name);
    const struct nodeset *members = table_get(inventory->unlisted_groups, name, strlen(name));
    /* Where GPU is empty, `-X gpu` must still leave out the nodes with genders' `gpu=MODEL`. */
    bool stands_in = members && group && strcmp(name, "gpu") == 0 && !group->fault &&
                     !nodeset_count(group->members);
    if (group && !stands_in)
        members = group->is_ambiguous || group->fault ? NULL : group->members;
    if (!members)
        explain_group(inventory, name, err);
    return members;
}
