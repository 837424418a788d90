#include "hostlists/listing.h"

#include "common/alloc.h"
#include "common/columns.h"
#include "common/table.h"
#include "common/visible.h"
#include "hostlists/attribute.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

static bool is(const char *format, const char *name)
{
    return strcmp(format, name) == 0;
}

static void write_json(FILE *out, json_t *object)
{
    (void)json_dumpf(object, out, JSON_COMPACT);
    fputc('\n', out);
    json_decref(object);
}

/* A strlist for each selected node, by name: asking each group about each node is quadratic. */
static struct table *groups_by_node(const struct selection *selection)
{
    const struct inventory *inventory = selection_inventory(selection);
    const struct nodeset *names = selection_names(selection);
    struct table *table = table_new();
    char name[NODE_NAME_SIZE];
    for (size_t i = 0; i < nodeset_count(names); i++) {
        nodeset_name(names, i, name);
        table_ensure(table, name, strlen(name), sizeof(struct strlist));
    }
    for (size_t g = 0; g < inventory_group_names(inventory)->count; g++) {
        struct error unused;
        const char *group = inventory_group_names(inventory)->items[g];
        const struct nodeset *members = inventory_group(inventory, group, &unused);
        for (size_t i = 0; i < nodeset_count(members); i++) {
            nodeset_name(members, i, name);
            struct strlist *groups = table_get(table, name, strlen(name));
            if (groups)
                strlist_add(groups, group);
        }
    }
    return table;
}

static void write_node_json(FILE *out, const struct node *node, const struct strlist *groups)
{
    json_t *attributes = json_object();
    for (size_t i = 0; i < node->attribute_count; i++)
        json_object_set_new(attributes, node->attributes[i].name,
                            json_string(node->attributes[i].value));
    json_t *names = json_array();
    for (size_t i = 0; i < groups->count; i++)
        json_array_append_new(names, json_string(groups->items[i]));
    write_json(out, json_pack("{ss ss ss? ss? so so so}", "node", node->name, "host", node->host,
                              "address", node->address, "user", node->user, "port",
                              node->port ? json_integer(node->port) : json_null(), "attributes",
                              attributes, "groups", names));
}

static void add_cell(struct strlist *cells, const char *text)
{
    struct buffer cell = {0};
    visible_text(&cell, text && *text ? text : "-");
    strlist_adopt(cells, buffer_take(&cell));
}

static void write_cells(FILE *out, struct strlist *cells, size_t columns)
{
    int *widths = alloc_zeroed(columns, sizeof *widths);
    columns_write(out, cells, widths, columns);
    free(widths);
}

/* The attributes with a meaning come first. Too many others would make the table unreadable. */
static void choose_columns(const struct node *nodes, size_t count, struct strlist *columns)
{
    enum {
        MOST_COLUMNS = 24
    };
    struct table *used = table_new();
    for (size_t i = 0; i < count; i++)
        for (size_t k = 0; k < nodes[i].attribute_count; k++)
            table_intern(used, nodes[i].attributes[k].name);
    for (size_t i = 0; attribute_known(i); i++)
        if (table_get(used, attribute_known(i), strlen(attribute_known(i))))
            strlist_add(columns, attribute_known(i));
    for (size_t i = 0; i < table_count(used) && columns->count < MOST_COLUMNS; i++)
        strlist_add_once(columns, table_key_at(used, i));
    table_free(used, NULL);
}

static void write_node_table(FILE *out, const struct node *nodes, const struct table *groups)
{
    struct strlist columns = {0};
    struct strlist cells = {0};
    choose_columns(nodes, table_count(groups), &columns);
    add_cell(&cells, "node");
    for (size_t k = 0; k < columns.count; k++)
        add_cell(&cells, columns.items[k]);
    add_cell(&cells, "groups");
    for (size_t i = 0; i < table_count(groups); i++) {
        add_cell(&cells, nodes[i].name);
        for (size_t k = 0; k < columns.count; k++)
            add_cell(&cells, node_attribute(&nodes[i], columns.items[k]));
        char *joined = strlist_join(table_value_at(groups, i), ",");
        add_cell(&cells, joined);
        free(joined);
    }
    write_cells(out, &cells, columns.count + 2);
    strlist_free(&columns);
}

static void write_details(FILE *out, struct selection *selection, bool as_json)
{
    const struct node *nodes = selection_nodes(selection);
    struct table *groups = groups_by_node(selection);
    if (!as_json)
        write_node_table(out, nodes, groups);
    for (size_t i = 0; as_json && i < table_count(groups); i++)
        write_node_json(out, &nodes[i], table_value_at(groups, i));
    table_free(groups, strlist_free_value);
}

void listing_nodes(FILE *out, struct selection *selection, const char *format)
{
    const struct nodeset *names = selection_names(selection);
    if (is(format, "count")) {
        fprintf(out, "%zu\n", nodeset_count(names));
    } else if (is(format, "list")) {
        char name[NODE_NAME_SIZE];
        for (size_t i = 0; i < nodeset_count(names); i++)
            fprintf(out, "%s\n", nodeset_name(names, i, name));
    } else if (is(format, "fold")) {
        char *folded = nodeset_fold(names);
        fprintf(out, "%s\n", folded);
        free(folded);
    } else {
        write_details(out, selection, is(format, "json"));
    }
}

/* Returns the number of columns that the format has. */
static size_t add_group_row(struct strlist *cells, const char *format, const char *name,
                            const char *count, const char *nodes)
{
    size_t before = cells->count;
    add_cell(cells, name);
    if (is(format, "count") || is(format, "table"))
        add_cell(cells, count);
    if (is(format, "fold") || is(format, "table"))
        add_cell(cells, nodes);
    return cells->count - before;
}

bool listing_groups(FILE *out, const struct inventory *inventory, const struct nodeset *within,
                    const char *format, struct error *err)
{
    struct strlist names = {0};
    if (!inventory_list_groups(inventory, &names, err)) {
        strlist_free(&names);
        return false;
    }
    struct strlist cells = {0};
    size_t columns =
        is(format, "table") ? add_group_row(&cells, format, "group", "count", "nodes") : 1;
    for (size_t i = 0; i < names.count; i++) {
        struct error unused;
        const char *name = names.items[i];
        struct nodeset *members = nodeset_copy(inventory_group(inventory, name, &unused));
        if (within)
            nodeset_intersect(members, within);
        size_t count = nodeset_count(members);
        char *count_text = alloc_format("%zu", count);
        char *folded = nodeset_fold(members);
        if ((count || !within) && is(format, "json"))
            write_json(out, json_pack("{ss sI ss}", "group", name, "count", (json_int_t)count,
                                      "nodes", folded));
        else if (count || !within)
            columns = add_group_row(&cells, format, name, count_text, folded);
        free(folded);
        free(count_text);
        nodeset_free(members);
    }
    write_cells(out, &cells, columns);
    strlist_free(&names);
    return true;
}
