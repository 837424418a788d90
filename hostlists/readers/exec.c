/* What a command prints: Ansible's JSON, that of `nodes --format json`, or a host list. */
#include "common/alloc.h"
#include "common/text.h"
#include "hostlists/command_line.h"
#include "hostlists/nonsense.h"
#include "hostlists/readers/ansible.h"
#include "hostlists/readers/printed_json.h"
#include "hostlists/readers/reader.h"

#include <stdlib.h>

/* A null is no value. The others are final, so a `%` in them is no pattern. */
static bool set_attribute(struct inventory *inventory, const struct nodeset *node, const char *name,
                          const json_t *value, struct error *err)
{
    if (!value || json_is_null(value))
        return true;
    char *text = printed_json_text(value);
    if (!text)
        return error_set(err, "%s must be text or a number", name);
    struct buffer literal = {0};
    for (const char *at = text; *at; at++) {
        buffer_add_byte(&literal, *at);
        if (*at == '%')
            buffer_add_byte(&literal, '%');
    }
    bool ok = inventory_set(inventory, node, name, buffer_text(&literal), err);
    buffer_free(&literal);
    free(text);
    return ok;
}

static bool describe_node(struct inventory *inventory, const struct nodeset *node,
                          const json_t *object, struct error *err)
{
    static const char *const fields[][2] = {
        {"address", "addr"}, {"user", "user"}, {"port", "port"}};
    json_t *attributes = json_object_get(object, "attributes");
    const json_t *groups = json_object_get(object, "groups");
    if ((attributes && !json_is_object(attributes)) || (groups && !json_is_array(groups)))
        return error_set(err, "attributes must be an object, and groups a list");
    bool ok = inventory_add(inventory, NULL, node, err);
    for (void *at = json_object_iter(attributes); ok && at;
         at = json_object_iter_next(attributes, at))
        ok = set_attribute(inventory, node, json_object_iter_key(at), json_object_iter_value(at),
                           err);
    for (size_t i = 0; ok && i < COUNT_OF(fields); i++)
        ok = set_attribute(inventory, node, fields[i][1], json_object_get(object, fields[i][0]),
                           err);
    for (size_t i = 0; ok && i < json_array_size(groups); i++) {
        const char *group = json_string_value(json_array_get(groups, i));
        ok = group ? inventory_add(inventory, group, node, err)
                   : error_set(err, "a group's name must be text");
    }
    return ok;
}

static const char *node_of(const json_t *object)
{
    return json_string_value(json_object_get(object, "node"));
}

static bool read_nodes(struct inventory *inventory, const char *name, const json_t *objects,
                       struct error *err)
{
    bool ok = true;
    for (size_t i = 0; ok && i < json_array_size(objects); i++) {
        const json_t *object = json_array_get(objects, i);
        if (!node_of(object))
            return error_set(err, "%s: object %zu names no node", name, i + 1);
        inventory_at(inventory, name, (unsigned)i + 1);
        struct nodeset *node = reader_one_node(node_of(object), err);
        ok = (node && nonsense_check(node_of(object), NONSENSE_NODES, err) &&
              describe_node(inventory, node, object, err)) ||
             error_wrap(err, "%s: object %zu", name, i + 1);
        nodeset_free(node);
    }
    return ok;
}

static bool read_json(struct inventory *inventory, const char *name, const struct buffer *output,
                      struct error *err)
{
    json_t *objects = printed_json_load(output, err);
    if (!objects)
        return error_wrap(err, "%s", name);
    json_t *first = json_array_get(objects, 0);
    bool ok = true;
    if (node_of(first) || json_array_size(objects) > 1) {
        ok = read_nodes(inventory, name, objects, err);
    } else {
        struct ansible *ansible = ansible_new(inventory);
        ok = ansible_read_json(ansible, name, first, err) && ansible_finish(ansible, false, err);
        ansible_free(ansible);
    }
    json_decref(objects);
    return ok;
}

static bool starts_object(const struct buffer *output)
{
    size_t at = 0;
    while (at < output->size && strchr(" \t\r\n" BYTE_ORDER_MARK, output->data[at]))
        at++;
    return at < output->size && output->data[at] == '{';
}

bool read_exec(struct inventory *inventory, const char *path, struct error *err)
{
    if (!inventory_may_run(inventory))
        return true;
    const struct buffer *output = command_shell_output(inventory_outputs(inventory), path, err);
    if (!output)
        return false;
    char *command = command_line_name(path);
    char *name = alloc_format("the output of %s", command);
    bool ok =
        starts_object(output)
            ? read_json(inventory, name, output, err)
            : read_printed_list(inventory, lines_from(name, output->data, output->size, err), err);
    free(name);
    free(command);
    return ok;
}
