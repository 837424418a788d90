#include "common/alloc.h"
#include "common/table.h"
#include "common/text.h"
#include "hostlists/readers/ansible.h"
#include "hostlists/readers/reader.h"
#include "hostlists/unfollowed.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    DEPTH_LIMIT = 64
};

struct group_place {
    const char *path;
    unsigned line;
};

struct ansible_group {
    const char *name;
    struct group_place place;
    struct nodeset *hosts; /* with its children's too, once closed */
    struct ansible_group **children;
    size_t child_count;
    size_t child_capacity;
    long priority;
    unsigned depth;    /* the longest way down from `all` */
    const char *fault; /* that leaves its members unknown */
    const char *doubt; /* the fault that leaves its hosts' variables unknown */
    bool is_defined;
    bool is_open;
    bool is_closed;
};

struct variable {
    struct ansible_owner owner;
    char *name;
    char *value;
    struct group_place place;
    size_t index;
};

struct ansible {
    struct inventory *inventory;
    struct strlist paths;
    struct group_place place;
    struct table *groups;
    struct ansible_group *all;
    struct nodeset **sets; /* that variables point to */
    size_t set_count;
    size_t set_capacity;
    struct variable *variables;
    size_t variable_count;
    size_t variable_capacity;
    struct ansible_group **closed; /* children before their parents */
    size_t closed_count;
};

struct ansible *ansible_new(struct inventory *inventory)
{
    struct ansible *ansible = alloc_zeroed(1, sizeof *ansible);
    ansible->inventory = inventory;
    ansible->groups = table_new();
    ansible->all = ansible_group(ansible, "all", true);
    return ansible;
}

static void group_free(void *value)
{
    struct ansible_group *group = value;
    nodeset_free(group->hosts);
    free(group->children);
    free(group);
}

void ansible_free(struct ansible *ansible)
{
    for (size_t i = 0; i < ansible->set_count; i++)
        nodeset_free(ansible->sets[i]);
    for (size_t i = 0; i < ansible->variable_count; i++) {
        free(ansible->variables[i].name);
        free(ansible->variables[i].value);
    }
    table_free(ansible->groups, group_free);
    strlist_free(&ansible->paths);
    free(ansible->sets);
    free(ansible->variables);
    free(ansible->closed);
    free(ansible);
}

void ansible_at(struct ansible *ansible, const char *path, unsigned line)
{
    if (!ansible->place.path || strcmp(ansible->place.path, path) != 0)
        strlist_add(&ansible->paths, path);
    ansible->place = (struct group_place){ansible->paths.items[ansible->paths.count - 1], line};
}

static bool blame(const struct group_place *place, struct error *err)
{
    return place->line ? error_wrap(err, "%s:%u", place->path, place->line)
                       : error_wrap(err, "%s", place->path);
}

struct ansible_group *ansible_group(struct ansible *ansible, const char *name, bool defines)
{
    struct ansible_group *group = table_ensure(ansible->groups, name, strlen(name), sizeof *group);
    if (!group->name) {
        group->name = table_key_at(ansible->groups, table_count(ansible->groups) - 1);
        group->hosts = nodeset_new();
        group->priority = 1;
        group->depth = ansible->all != NULL;
    }
    if (!group->is_defined || !group->place.path)
        group->place = ansible->place;
    group->is_defined |= defines || strcmp(name, "ungrouped") == 0;
    return group;
}

struct ansible_group *ansible_find_group(const struct ansible *ansible, const char *name)
{
    return table_get(ansible->groups, name, strlen(name));
}

static const struct nodeset *keep(struct ansible *ansible, struct nodeset *set)
{
    APPEND(ansible->sets, ansible->set_count, ansible->set_capacity, set);
    return set;
}

const struct nodeset *ansible_find_host(struct ansible *ansible, const char *name)
{
    struct error unused;
    return nodeset_has(ansible->all->hosts, name) ? keep(ansible, reader_one_node(name, &unused))
                                                  : NULL;
}

const struct nodeset *ansible_hosts(const struct ansible *ansible)
{
    return ansible->all->hosts;
}

void ansible_add_child(struct ansible_group *parent, struct ansible_group *child)
{
    APPEND(parent->children, parent->child_count, parent->child_capacity, child);
}

const struct nodeset *ansible_add_hosts(struct ansible *ansible, struct ansible_group *group,
                                        const char *pattern, struct error *err)
{
    unsigned port = 0;
    struct nodeset *hosts = ansible_expand(pattern, &port, err);
    if (!hosts || !inventory_add(ansible->inventory, NULL, keep(ansible, hosts), err))
        return NULL;
    /* Ansible takes the port only from the line where it first meets a host. */
    struct nodeset *fresh = port ? nodeset_copy(hosts) : NULL;
    if (fresh) {
        nodeset_subtract(fresh, ansible->all->hosts);
        char *text = alloc_format("%u", port);
        struct ansible_owner owner = {ANSIBLE_HOST_INLINE, NULL, keep(ansible, fresh)};
        ansible_add_variable(ansible, &owner, "ansible_port", text);
        free(text);
    }
    nodeset_unite(group->hosts, hosts);
    nodeset_unite(ansible->all->hosts, hosts);
    return hosts;
}

void ansible_spoil_group(struct ansible_group *group, const char *fault)
{
    group->fault = fault;
    group->is_defined = true;
}

void ansible_spoil_every_group(struct ansible *ansible, const char *fault)
{
    for (size_t i = 0; i < table_count(ansible->groups); i++)
        ansible_spoil_group(table_value_at(ansible->groups, i), fault);
}

void ansible_doubt_group(struct ansible_group *group, const char *fault)
{
    group->doubt = fault;
}

bool ansible_note_bad_variables(struct ansible *ansible, const struct ansible_owner *owner,
                                struct error *err)
{
    const char *fault = inventory_add_fault(ansible->inventory, REACH_NAMED, err);
    if (fault && owner->group)
        ansible_doubt_group(owner->group, fault);
    return fault &&
           (owner->group || inventory_doubt_nodes(ansible->inventory, owner->hosts, fault, err));
}

static const char *connection_attribute(const char *name)
{
    static const char *const names[][4] = {{"addr", "ansible_host", "ansible_ssh_host"},
                                           {"user", "ansible_user", "ansible_ssh_user"},
                                           {"port", "ansible_port", "ansible_ssh_port"}};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (text_is_one_of(name, names[i] + 1))
            return names[i][0];
    return NULL;
}

void ansible_add_variable(struct ansible *ansible, const struct ansible_owner *owner,
                          const char *name, const char *value)
{
    if (owner->level == ANSIBLE_GROUP_INLINE && strcmp(name, "ansible_group_priority") == 0)
        owner->group->priority = strtol(value, NULL, 10);
    struct variable variable = {*owner, alloc_text(name), alloc_text(value), ansible->place,
                                ansible->variable_count};
    APPEND(ansible->variables, ansible->variable_count, ansible->variable_capacity, variable);
}

static bool refuse_cycle(struct ansible_group *const *path, size_t depth, struct error *err)
{
    size_t start = 0;
    while (path[start] != path[depth])
        start++;
    struct buffer cycle = {0};
    for (size_t i = start; i <= depth; i++)
        buffer_format(&cycle, "%s%s", i > start ? " -> " : "", path[i]->name);
    error_set(err, "groups form a cycle: %s; take one out of it", buffer_text(&cycle));
    buffer_free(&cycle);
    return blame(&path[start]->place, err);
}

/* Gathers the hosts of the group at path[depth] from its children. */
static bool close_group(struct ansible *ansible, struct ansible_group **path, size_t depth,
                        struct error *err)
{
    struct ansible_group *group = path[depth];
    if (group->is_closed)
        return true;
    if (group->is_open)
        return refuse_cycle(path, depth, err);
    if (!group->is_defined || depth == DEPTH_LIMIT) {
        if (group->is_defined)
            error_set(err, "groups are nested deeper than the limit of %d", DEPTH_LIMIT);
        else
            error_set(err, "the group '%s' is not defined; mend the name, or add [%s]", group->name,
                      group->name);
        return blame(&group->place, err);
    }
    group->is_open = true;
    for (size_t i = 0; i < group->child_count; i++) {
        path[depth + 1] = group->children[i];
        if (!close_group(ansible, path, depth + 1, err))
            return false;
        /* Not needed for the inventory's sake, but it counts the work against its limit. */
        if (!inventory_add(ansible->inventory, NULL, group->children[i]->hosts, err))
            return blame(&group->place, err);
        nodeset_unite(group->hosts, group->children[i]->hosts);
        group->fault = group->fault ? group->fault : group->children[i]->fault;
    }
    group->is_closed = true;
    ansible->closed[ansible->closed_count++] = group;
    return true;
}

static void fill_ungrouped(struct ansible *ansible)
{
    struct nodeset *rest = nodeset_copy(ansible->all->hosts);
    struct nodeset *grouped = nodeset_new();
    for (size_t i = 0; i < table_count(ansible->groups); i++) {
        const struct ansible_group *group = table_value_at(ansible->groups, i);
        if (group != ansible->all && strcmp(group->name, "ungrouped") != 0)
            nodeset_unite(grouped, group->hosts);
    }
    nodeset_subtract(rest, grouped);
    if (nodeset_count(rest) || ansible_find_group(ansible, "ungrouped")) {
        struct ansible_group *ungrouped = ansible_group(ansible, "ungrouped", true);
        nodeset_intersect(ungrouped->hosts, rest);
        nodeset_unite(ungrouped->hosts, rest);
    }
    nodeset_free(rest);
    nodeset_free(grouped);
}

static bool add_groups(struct ansible *ansible, struct error *err)
{
    fill_ungrouped(ansible);
    size_t count = table_count(ansible->groups);
    ansible->closed = alloc_zeroed(count, sizeof(void *));
    for (size_t i = 0; i < count; i++) {
        struct ansible_group *group = table_value_at(ansible->groups, i);
        struct ansible_group *path[DEPTH_LIMIT + 1] = {group};
        if (!close_group(ansible, path, 0, err))
            return false;
        /* Ansible's `all` is implicit, and leaves ours to be derived. */
        if (group != ansible->all &&
            !inventory_add(ansible->inventory, group->name, group->hosts, err))
            return blame(&group->place, err);
    }
    for (size_t i = count; i > 0; i--) {
        const struct ansible_group *group = ansible->closed[i - 1];
        for (size_t k = 0; k < group->child_count; k++)
            if (group->children[k]->depth <= group->depth)
                group->children[k]->depth = group->depth + 1;
    }
    return true;
}

static bool is_old_name(const struct variable *variable)
{
    return text_starts_with(variable->name, "ansible_ssh_");
}

static int order_of(long left, long right)
{
    return (left > right) - (left < right);
}

/* The weaker first. ansible_ssh_user beats ansible_user from any level, as in Ansible. */
static int compare_variables(const void *left, const void *right)
{
    const struct variable *a = left;
    const struct variable *b = right;
    int order = order_of(is_old_name(a), is_old_name(b));
    order = order ? order : order_of(a->owner.level, b->owner.level);
    if (a->owner.group && b->owner.group) {
        order = order ? order : order_of(a->owner.group->depth, b->owner.group->depth);
        order = order ? order : order_of(a->owner.group->priority, b->owner.group->priority);
        order = order ? order : strcmp(a->owner.group->name, b->owner.group->name);
    }
    return order ? order : order_of((long)a->index, (long)b->index);
}

/* With `{{ inventory_hostname }}` as %n. NULL for any other template. */
static char *translate_value(const char *value)
{
    static const char own_name[] = "{{inventory_hostname}}";
    char *text = alloc_text(value);
    if (strstr(text, "{{")) {
        reader_close_gaps(text, '{');
        reader_close_gaps(text, '}');
    }
    struct buffer out = {0};
    for (const char *at = text; *at;) {
        bool is_name = text_starts_with(at, own_name);
        if (is_name || *at == '%')
            buffer_add_text(&out, is_name ? "%n" : "%%");
        else
            buffer_add_byte(&out, *at);
        at += is_name ? strlen(own_name) : 1;
    }
    bool is_template = strstr(buffer_text(&out), "{{") || strstr(text, "{%");
    free(text);
    if (is_template)
        buffer_free(&out);
    return is_template ? NULL : buffer_take(&out);
}

/*
 * Any variable may be a password, so only those with a meaning here become attributes that are
 * shown. The rest can be tested, apart from `port` and the like, which are some application's.
 */
static bool add_variable(struct inventory *inventory, const struct variable *variable,
                         struct error *err)
{
    static const char *const shown[] = {"cores", "slots", "cpu", "gpus", "gpu", "state", "role"};
    const struct nodeset *hosts =
        variable->owner.group ? variable->owner.group->hosts : variable->owner.hosts;
    const char *name = connection_attribute(variable->name);
    bool is_miscased = name && strpbrk(variable->name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ");
    for (size_t i = 0; !name && i < COUNT_OF(shown); i++)
        name = strcasecmp(variable->name, shown[i]) == 0 ? shown[i] : NULL;
    char *value = NULL;
    const char *unfollowed = unfollowed_attribute(variable->name, variable->value, &value);
    if (!unfollowed)
        value = translate_value(variable->value);
    bool ok = true;
    inventory_at(inventory, variable->place.path, variable->place.line);
    if (is_miscased)
        ok = error_set(err, "Ansible ignores %s; write it in lower case, or remove it",
                       variable->name);
    else if (name && !value)
        ok = error_set(err, "%s is a template, which only Ansible can fill in; write it out",
                       variable->name);
    else if (name)
        ok = inventory_set(inventory, hosts, name, value, err);
    else if (unfollowed)
        ok = inventory_set_hidden(inventory, hosts, unfollowed, value, err);
    else if (value && !text_starts_with(variable->name, "ansible_"))
        ok = inventory_set_hidden(inventory, hosts, variable->name, value, err);
    free(value);
    return ok || blame(&variable->place, err);
}

/* A bad variable in a folder, of inventory files or of variables, fails only its hosts. */
static bool add_variables(struct ansible *ansible, bool is_folder, struct error *err)
{
    if (!ansible->variables)
        return true;
    qsort(ansible->variables, ansible->variable_count, sizeof *ansible->variables,
          compare_variables);
    for (size_t i = 0; i < ansible->variable_count; i++) {
        const struct ansible_owner *owner = &ansible->variables[i].owner;
        bool is_in_folder =
            is_folder || owner->level == ANSIBLE_GROUP_FILE || owner->level == ANSIBLE_HOST_FILE;
        if (!add_variable(ansible->inventory, &ansible->variables[i], err) &&
            !(is_in_folder && ansible_note_bad_variables(ansible, owner, err)))
            return false;
    }
    return true;
}

bool ansible_finish(struct ansible *ansible, bool is_folder, struct error *err)
{
    bool ok = add_groups(ansible, err) && add_variables(ansible, is_folder, err);
    for (size_t i = 0; ok && i < table_count(ansible->groups); i++) {
        const struct ansible_group *group = table_value_at(ansible->groups, i);
        inventory_spoil_group(ansible->inventory, group->name, group->fault);
        ok = !group->doubt ||
             inventory_doubt_nodes(ansible->inventory, group->hosts, group->doubt, err);
    }
    return ok;
}
