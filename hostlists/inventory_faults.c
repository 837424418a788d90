/* Bad files of a folder: what each leaves unknown, so that only what needs that fails. */
#include "common/notice.h"
#include "hostlists/attribute.h"
#include "hostlists/inventory_private.h"

#include <string.h>

bool inventory_is_sole_source(const struct inventory *inventory)
{
    return inventory->source_total == 1;
}

const char *inventory_add_fault(struct inventory *inventory, enum fault_reach reach,
                                struct error *err)
{
    struct error past_limit;
    if (inventory->parent || !inventory_charge(inventory, 1, &past_limit) ||
        nodeset_count(inventory->nodes) > NODESET_LIMIT)
        return NULL;
    const char *fault = strlist_keep(&inventory->faults, err->text);
    if (!inventory->first_fault[reach])
        inventory->first_fault[reach] = fault;
    if (!inventory->source_fault)
        inventory->source_fault = fault;
    error_dismiss(err);
    return fault;
}

/* In lower case and without user or port, as each spelling has the host's attributes. */
static const char *host_at(const struct nodeset *nodes, size_t index, struct target *target)
{
    char name[NODE_NAME_SIZE];
    target_split_lower(nodeset_name(nodes, index, name), target);
    return target->host;
}

bool inventory_doubt_nodes(struct inventory *inventory, const struct nodeset *nodes,
                           const char *fault, struct error *err)
{
    if (!inventory_charge(inventory, nodeset_count(nodes), err))
        return false;
    for (size_t i = 0; i < nodeset_count(nodes); i++) {
        struct target target;
        const char *host = host_at(nodes, i, &target);
        void **slot = table_slot(inventory->doubted, host, strlen(host));
        if (!*slot)
            *slot = (void *)fault;
    }
    return true;
}

bool inventory_is_whole(const struct inventory *inventory)
{
    return !inventory->faults.count;
}

bool inventory_check_whole(const struct inventory *inventory, struct error *err)
{
    return inventory_is_whole(inventory) || error_set(err, "%s", inventory->faults.items[0]);
}

static bool sets_connections(const struct inventory *inventory)
{
    const struct table *names = facts_names(inventory->facts);
    for (size_t i = 0; i < table_count(names); i++)
        if (attribute_is_for_connecting(table_key_at(names, i)))
            return true;
    return false;
}

bool inventory_check_nodes(const struct inventory *inventory, const struct nodeset *nodes,
                           bool are_filtered, struct error *err)
{
    const char *fault = inventory->first_fault[REACH_CONNECTIONS];
    if (!fault && (are_filtered || sets_connections(inventory)))
        fault = inventory->first_fault[REACH_UNKNOWN];
    if (!fault && are_filtered)
        fault = inventory->first_fault[REACH_ATTRIBUTES];
    if (fault)
        return error_set(err, "any node's attributes may be incomplete: %s", fault);
    for (size_t i = 0; table_count(inventory->doubted) && i < nodeset_count(nodes); i++) {
        struct target target;
        const char *host = host_at(nodes, i, &target);
        fault = table_get(inventory->doubted, host, strlen(host));
        if (fault)
            return error_set(err, "the attributes of %s are incomplete: %s", host, fault);
    }
    return true;
}

void inventory_announce_fault(const struct inventory *inventory, const char *unless_in)
{
    if (!inventory_is_whole(inventory) && !strstr(unless_in, inventory->faults.items[0]))
        notice("warning: passing over a fault in the inventory: %s", inventory->faults.items[0]);
}
