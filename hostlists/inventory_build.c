#include "hostlists/inventory_build.h"

#include "common/alloc.h"
#include "common/text.h"
#include "common/utf8.h"
#include "hostlists/attribute.h"
#include "hostlists/inventory_private.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    MENTION_LIMIT = 10 * NODESET_LIMIT,
    CLAIMANT_LIMIT = 1000
};

static const char *const builtins[BUILTIN_COUNT] = {"all", "GPU", "CPU"};

bool inventory_check_group_name(const char *name, struct error *err)
{
    size_t length = strlen(name);
    bool ok =
        length && length < NODE_NAME_SIZE && *name != '@' && utf8_span(name, length) == length;
    for (const char *at = name; ok && *at; at++)
        ok = (unsigned char)*at > ' ' && !strchr(",!&^[]*?\\\x7f", *at);
    return ok ||
           error_set(
               err,
               "'%s' cannot name a group; use up to %d bytes of UTF-8, with no blanks and none "
               "of , ! & ^ [ ] * ? \\",
               name, NODE_NAME_SIZE - 1);
}

static struct group *declare(struct inventory *inventory, const char *name, struct error *err)
{
    if (!inventory_check_group_name(name, err))
        return NULL;
    char *key = text_lower(alloc_text(name));
    struct group *group = table_ensure(inventory->groups, key, strlen(key), sizeof *group);
    free(key);
    if (!group->name) {
        group->name = alloc_text(name);
        group->index = table_count(inventory->groups) - 1;
        group->members = nodeset_new();
    }
    if (group->index < BUILTIN_COUNT)
        inventory->source_defines[group->index] = true;
    return group;
}

/* The other tools tell `Web` from `web`. To unite them would run on nodes that were not meant. */
static struct group *define(struct inventory *inventory, const char *name, struct error *err)
{
    struct group *group = declare(inventory, name, err);
    if (!group || group->index < BUILTIN_COUNT || group->clash)
        return group;
    if (!group->spelling || group->spelled_in != inventory->sources.count) {
        alloc_replace(&group->spelling, alloc_text(name));
        group->spelled_in = inventory->sources.count;
    } else if (strcmp(group->spelling, name) != 0) {
        group->clash = alloc_format(
            "the groups '%s' and '%s' of %s differ only in case; rename one, or spell them alike",
            group->spelling, name, inventory->sources.items[group->spelled_in - 1]);
        group->is_ambiguous = true;
    }
    return group;
}

struct inventory *inventory_new(struct command_outputs *outputs)
{
    struct inventory *inventory = alloc_zeroed(1, sizeof *inventory);
    inventory->outputs = command_outputs_hold(outputs);
    inventory->live = alloc_zeroed(1, sizeof *inventory->live);
    inventory->live->known = table_new();
    inventory->nodes = nodeset_new();
    inventory->facts = facts_new();
    inventory->groups = table_new();
    inventory->spellings = table_new();
    inventory->unlisted_groups = table_new();
    inventory->doubted = table_new();
    inventory->paths = table_new();
    inventory->kept_out = nodeset_new();
    inventory->source_nodes = nodeset_new();
    for (size_t i = 0; i < BUILTIN_COUNT; i++) {
        struct error unused;
        MUST(!declare(inventory, builtins[i], &unused));
        inventory->source_defines[i] = false;
        inventory->decided[i] = nodeset_new();
    }
    inventory_at(inventory, "", 0);
    return inventory;
}

struct command_outputs *inventory_outputs(const struct inventory *inventory)
{
    return inventory->outputs;
}

bool inventory_may_run(const struct inventory *inventory)
{
    return inventory->may_run;
}

bool inventory_is_hostfile(const struct inventory *inventory)
{
    return inventory->parent != NULL;
}

void inventory_spoil_group(struct inventory *inventory, const char *name, const char *fault)
{
    struct group *group = name ? inventory_find_group(inventory, name) : NULL;
    if (group && !group->fault)
        group->fault = fault;
}

void inventory_end_source(struct inventory *inventory)
{
    for (size_t i = 0; i < BUILTIN_COUNT; i++) {
        if (inventory->source_defines[i])
            nodeset_unite(inventory->decided[i], inventory->source_nodes);
        else if (inventory->source_fault)
            inventory_spoil_group(inventory, builtins[i], inventory->source_fault);
        inventory->source_defines[i] = false;
    }
    inventory->source_fault = NULL;
    nodeset_free(inventory->source_nodes);
    inventory->source_nodes = nodeset_new();
    inventory_next_layer(inventory);
}

void inventory_at(struct inventory *inventory, const char *path, unsigned line)
{
    inventory->origin.path = table_intern(inventory->paths, path);
    inventory->origin.line = line;
    inventory->origin.sequence++;
}

unsigned inventory_line(const struct inventory *inventory)
{
    return inventory->origin.line;
}

void inventory_next_part(struct inventory *inventory)
{
    inventory->origin.part++;
}

void inventory_next_layer(struct inventory *inventory)
{
    inventory->origin.layer++;
}

bool inventory_charge(struct inventory *inventory, size_t mentions, struct error *err)
{
    inventory->mentions += mentions;
    return inventory->mentions <= MENTION_LIMIT ||
           error_set(err, "the inventory is past the limit of a hundred million memberships and "
                          "attributes; check its ranges");
}

bool inventory_add(struct inventory *inventory, const char *group, const struct nodeset *nodes,
                   struct error *err)
{
    struct group *declared = group ? define(inventory, group, err) : NULL;
    if (group && !declared)
        return false;
    if (!nodes)
        return true;
    if (!inventory_charge(inventory, nodeset_count(nodes), err))
        return false;
    if (declared)
        nodeset_unite(declared->members, nodes);
    nodeset_unite(inventory->nodes, nodes);
    nodeset_unite(inventory->source_nodes, nodes);
    return nodeset_count(inventory->nodes) <= NODESET_LIMIT ||
           error_set(err, "the inventory is past the limit of ten million nodes; check its ranges");
}

bool inventory_set(struct inventory *inventory, const struct nodeset *nodes, const char *name,
                   const char *value, struct error *err)
{
    return inventory_charge(inventory, nodeset_count(nodes), err) &&
           facts_set(inventory->facts, nodes, name, value, &inventory->origin, err);
}

bool inventory_set_number(struct inventory *inventory, const struct nodeset *nodes,
                          const char *name, uint64_t number, struct error *err)
{
    char *text = alloc_format("%" PRIu64, number);
    bool ok = inventory_set(inventory, nodes, name, text, err);
    free(text);
    return ok;
}

bool inventory_guess(struct inventory *inventory, const struct nodeset *nodes, const char *name,
                     const char *value, struct error *err)
{
    struct fact_origin weakest = inventory->origin;
    weakest.sequence = 0;
    return inventory_charge(inventory, nodeset_count(nodes), err) &&
           facts_set(inventory->facts, nodes, name, value, &weakest, err);
}

bool inventory_set_hidden(struct inventory *inventory, const struct nodeset *nodes,
                          const char *name, const char *value, struct error *err)
{
    char *lower = text_lower(alloc_text(name));
    struct error unused;
    bool fits = !attribute_has_meaning(lower) && attribute_check(lower, value, &unused);
    free(lower);
    struct fact_origin hidden = inventory->origin;
    hidden.is_hidden = true;
    return !fits || (inventory_charge(inventory, nodeset_count(nodes), err) &&
                     facts_set(inventory->facts, nodes, name, value, &hidden, err));
}

static bool note_reference(void *context, const char *name, struct nodeset *out, struct error *err)
{
    (void)name;
    (void)out;
    (void)err;
    *(bool *)context = true;
    return true;
}

static void defer(struct inventory *inventory, struct group *group,
                  const struct inventory_entry *entry)
{
    struct deferred *deferred = alloc_zeroed(1, sizeof *deferred);
    deferred->text = alloc_text(entry->nodes);
    deferred->qualifier = alloc_text(entry->qualifier);
    deferred->origin = inventory->origin;
    if (entry->attributes)
        strlist_add_all(&deferred->attributes, entry->attributes);
    *(inventory->last_deferred ? &inventory->last_deferred->next : &inventory->first_deferred) =
        deferred;
    inventory->last_deferred = deferred;
    if (group) {
        *(group->last_deferred ? &group->last_deferred->next_of_group : &group->first_deferred) =
            deferred;
        group->last_deferred = deferred;
    }
}

static bool set_each(struct inventory *inventory, const struct nodeset *nodes,
                     const struct strlist *attributes, struct error *err)
{
    bool ok = true;
    for (size_t i = 0; ok && attributes && i < attributes->count; i++) {
        char *name = alloc_text(attributes->items[i]);
        const char *value = text_cut(name, '=');
        ok = inventory_set(inventory, nodes, name, value, err);
        free(name);
    }
    return ok;
}

bool inventory_add_entry(struct inventory *inventory, const struct inventory_entry *entry,
                         struct error *err)
{
    struct group *group = entry->group ? define(inventory, entry->group, err) : NULL;
    if (entry->group && !group)
        return false;
    /* With references taken as empty, what is left are the nodes that this entry brings in. */
    bool refers = false;
    struct nodeset_scope scope = {
        .group = note_reference, .pattern = note_reference, .context = &refers};
    struct nodeset *nodes = nodeset_parse(entry->nodes, &scope, err);
    if (!nodes)
        return false;
    /* Entries after a deferred one wait too, which keeps the group in the order of its file. */
    bool waits = refers || (group && group->first_deferred);
    if (waits)
        defer(inventory, group, entry);
    /* A host file is all that it brings in, so it may not bring what `!@group` takes away. */
    bool brings = !refers || !inventory->parent;
    bool ok = inventory_add(inventory, waits ? NULL : entry->group, brings ? nodes : NULL, err) &&
              (waits || set_each(inventory, nodes, entry->attributes, err));
    nodeset_free(nodes);
    return ok;
}

bool inventory_shorten(struct inventory *inventory, const char *qualified, struct error *err)
{
    const struct group *full = declare(inventory, qualified, err);
    struct group *group = full ? declare(inventory, strchr(qualified, ':') + 1, err) : NULL;
    if (!group)
        return false;
    strlist_add_once(&group->claimants, full->name);
    return group->claimants.count <= CLAIMANT_LIMIT ||
           error_set(err, "more than %d groups are called '%s'", CLAIMANT_LIMIT, group->name);
}

void inventory_keep_out_of_all(struct inventory *inventory, const struct nodeset *nodes)
{
    nodeset_unite(inventory->kept_out, nodes);
}

bool inventory_add_unlisted(struct inventory *inventory, const char *name,
                            const struct nodeset *nodes, struct error *err)
{
    if (!inventory_charge(inventory, nodeset_count(nodes), err))
        return false;
    void **slot = table_slot(inventory->unlisted_groups, name, strlen(name));
    if (!*slot)
        *slot = nodeset_new();
    nodeset_unite(*slot, nodes);
    return true;
}
