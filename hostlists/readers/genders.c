/* `cn[01-16] compute,rack=a3,altname=e%n`. A bare attribute is also a group. */
#include "hostlists/attribute.h"
#include "hostlists/readers/reader.h"
#include "hostlists/text.h"

#include <string.h>

static bool add_attribute(struct inventory *inventory, const struct nodeset *nodes, char *name,
                          struct error *err)
{
    const char *value = text_cut_value(name);
    if (strpbrk(name, " \t") || (value && strpbrk(value, " \t")))
        return error_set(err, "a blank stands among the attributes; join them with commas");
    if (strcmp(name, "pdsh_all_skip") == 0)
        inventory_keep_out_of_all(inventory, nodes);
    if (!value)
        return inventory_add(inventory, name, nodes, err);
    if (strcmp(name, "altname") == 0 && !inventory_set(inventory, nodes, "addr.alt", value, err))
        return false;
    /* genders allows names that no test could spell, and none of those has a meaning here. */
    return (*name && !attribute_is_name(name)) || inventory_set(inventory, nodes, name, value, err);
}

static bool read_line(void *inventory, char *line, struct error *err)
{
    line[strcspn(line, "#")] = '\0';
    line = text_trim(line);
    if (!*line)
        return true;
    /* Lines add up and have no order, so two that disagree are refused, as nodeattr does. */
    inventory_next_part(inventory);
    struct nodeset *nodes = nodeset_parse(strsep(&line, " \t"), NULL, err);
    bool ok = nodes && inventory_add(inventory, NULL, nodes, err);
    while (ok && line) {
        char *attribute = text_trim(strsep(&line, ","));
        text_close_gaps(attribute, '=');
        ok = !*attribute || add_attribute(inventory, nodes, attribute, err);
    }
    nodeset_free(nodes);
    return ok;
}

bool read_genders(struct inventory *inventory, const char *path, struct error *err)
{
    return reader_each_line(inventory, path, read_line, inventory, err);
}
