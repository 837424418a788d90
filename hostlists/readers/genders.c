/* `cn[01-16] compute,rack=a3,altname=e%n`. Each attribute is also a group. */
#include "hostlists/readers/genders.h"

#include "common/alloc.h"
#include "common/table.h"
#include "common/text.h"
#include "hostlists/attribute.h"
#include "hostlists/readers/reader.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

struct holders {
    struct nodeset *nodes;
    bool is_group;
};

struct genders {
    struct inventory *inventory;
    struct table *holders; /* by attribute */
};

static void holders_free(void *value)
{
    struct holders *holders = value;
    nodeset_free(holders->nodes);
    free(holders);
}

static void note_holders(struct genders *genders, const char *name, const struct nodeset *nodes,
                         bool is_bare)
{
    struct holders *holders = table_ensure(genders->holders, name, strlen(name), sizeof *holders);
    if (!holders->nodes)
        holders->nodes = nodeset_new();
    nodeset_unite(holders->nodes, nodes);
    holders->is_group |= is_bare;
}

static bool is_group_name(const char *name)
{
    struct error unused;
    return inventory_check_group_name(name, &unused);
}

/* Whether `-g NAME=VALUE` can be answered as a test of --where. */
static bool is_testable(const char *name, const char *value)
{
    return attribute_is_name(name) && !strpbrk(value, "<>=!&|\"'[");
}

static bool add_exact_group(struct inventory *inventory, const char *name, const char *value,
                            const struct nodeset *nodes, struct error *err)
{
    char *query = alloc_format("%s=%s", name, value);
    bool ok = inventory_add_unlisted(inventory, query, nodes, err);
    free(query);
    return ok;
}

static bool add_attribute(void *context, const struct nodeset *nodes, const char *name,
                          const char *value, struct error *err)
{
    struct genders *genders = context;
    struct inventory *inventory = genders->inventory;
    if (!name) {
        /* Lines add up and have no order, so two that disagree are refused, as nodeattr does. */
        inventory_next_part(inventory);
        return inventory_add(inventory, NULL, nodes, err);
    }
    if (strcmp(name, "pdsh_all_skip") == 0)
        inventory_keep_out_of_all(inventory, nodes);
    note_holders(genders, name, nodes, !value);
    if (!value)
        return inventory_add(inventory, is_group_name(name) ? name : NULL, nodes, err);
    if (!is_testable(name, value) && !add_exact_group(inventory, name, value, nodes, err))
        return false;
    if (strcmp(name, "altname") == 0 && !inventory_set(inventory, nodes, "addr.alt", value, err))
        return false;
    /* genders allows names that no test could spell, and none of those has a meaning here. */
    return (*name && !attribute_is_name(name)) || inventory_set(inventory, nodes, name, value, err);
}

static bool parse_attribute(char *name, const struct nodeset *nodes, genders_fn *take,
                            void *context, struct error *err)
{
    const char *value = text_cut(name, '=');
    if (strpbrk(name, " \t") || (value && strpbrk(value, " \t")))
        return error_set(err, "a blank stands among the attributes; join them with commas");
    if (strcmp(name, "\\") == 0)
        return error_set(err, "'\\' cannot name a group, and joins no lines; name the nodes again");
    return take(context, nodes, name, value, err);
}

bool genders_parse_line(char *line, genders_fn *take, void *context, struct error *err)
{
    line[strcspn(line, "#")] = '\0';
    line = text_trim(line);
    if (!*line)
        return true;
    struct nodeset *nodes = nodeset_parse(strsep(&line, " \t"), NULL, err);
    bool ok = nodes && take(context, nodes, NULL, NULL, err);
    while (ok && line) {
        char *attribute = text_trim(strsep(&line, ","));
        reader_close_gaps(attribute, '=');
        ok = !*attribute || parse_attribute(attribute, nodes, take, context, err);
    }
    nodeset_free(nodes);
    return ok;
}

static bool read_line(void *context, char *line, struct error *err)
{
    return genders_parse_line(line, add_attribute, context, err);
}

bool read_genders(struct inventory *inventory, const char *path, struct error *err)
{
    struct genders genders = {inventory, table_new()};
    bool ok = reader_each_line(inventory, path, read_line, &genders, err);
    /* To nodeattr and pdsh, a node with `ib=hdr` has `ib` too. */
    for (size_t i = 0; ok && i < table_count(genders.holders); i++) {
        const struct holders *holders = table_value_at(genders.holders, i);
        const char *name = table_key_at(genders.holders, i);
        bool is_listed = holders->is_group && is_group_name(name);
        /* `job=batch` must not take the name from the nodes of the Slurm or PBS job. */
        if (is_listed || strcasecmp(name, "job") != 0)
            ok = (is_listed ? inventory_add : inventory_add_unlisted)(inventory, name,
                                                                      holders->nodes, err);
    }
    table_free(genders.holders, holders_free);
    return ok;
}
