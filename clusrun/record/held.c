#include "clusrun/record/held.h"

#include "common/alloc.h"
#include "hostlists/target.h"

#include <stdlib.h>

static json_t *share_to_json(const struct share *share)
{
    const struct node *node = &share->node;
    json_t *object = json_object();
    json_t *attributes = json_object();
    json_put_text(object, "name", node->name);
    if (node->address)
        json_put_text(object, "address", node->address);
    json_put(object, "slots", json_integer((json_int_t)share->slots));
    json_put(object, "processes", json_integer((json_int_t)share->processes));
    json_put(object, "gpus", json_integer((json_int_t)share->gpus));
    for (size_t i = 0; i < node->attribute_count; i++)
        json_put_text(attributes, node->attributes[i].name, node->attributes[i].value);
    json_put(object, "attributes", attributes);
    return object;
}

void held_write(struct buffer *out, const struct allocation *held)
{
    if (!held->count)
        return;
    json_t *head = json_object();
    struct buffer text = {0};
    json_put_text(head, "project", held->project);
    json_write(&text, head, JSON_EMBED);
    buffer_format(out, ",\n%s,\"held\":[", text.data);
    buffer_free(&text);
    for (size_t i = 0; i < held->count; i++) {
        buffer_add_text(out, i ? ",\n  " : "\n  ");
        json_write(out, share_to_json(&held->shares[i]), 0);
    }
    buffer_add_text(out, "\n]");
}

static bool read_count(const json_t *object, const char *key, json_int_t least, uint64_t *count,
                       struct error *err)
{
    const json_t *value = json_object_get(object, key);
    json_int_t number = json_integer_value(value);
    *count = (uint64_t)number;
    return (json_is_integer(value) && number >= least && number <= ALLOCATION_LIMIT) ||
           error_set(err, "\"%s\" is not a count", key);
}

static bool read_node(const json_t *object, struct node *node, struct error *err)
{
    const char *name = json_string_value(json_object_get(object, "name"));
    const char *address = json_string_value(json_object_get(object, "address"));
    json_t *map = json_object_get(object, "attributes");
    struct attribute *attributes = alloc_zeroed(json_object_size(map), sizeof *attributes);
    size_t count = 0;
    bool ok = name || error_set(err, "\"name\" is missing");
    for (void *at = json_object_iter(map); ok && at; at = json_object_iter_next(map, at)) {
        attributes[count] = (struct attribute){json_object_iter_key(at),
                                               json_string_value(json_object_iter_value(at))};
        ok = attributes[count++].value || error_set(err, "an attribute is not a string");
    }
    ok = ok && (!address || target_check_host(address, err)) &&
         node_init(node, name, attributes, count, NULL, err);
    node->address = address;
    free(attributes);
    return ok;
}

bool held_read(const json_t *root, struct strlist *keep, struct allocation *held, struct error *err)
{
    const json_t *list = json_object_get(root, "held");
    if (!list)
        return true;
    if (!json_array_size(list))
        return error_set(err, "\"held\" is not a list of nodes");
    held->count = json_array_size(list);
    held->shares = alloc_zeroed(held->count, sizeof *held->shares);
    uint64_t processes = 0;
    for (size_t i = 0; i < held->count; i++) {
        const json_t *object = json_array_get(list, i);
        struct share *share = &held->shares[i];
        if (!read_node(object, &share->node, err) ||
            !read_count(object, "slots", 1, &share->slots, err) ||
            !read_count(object, "processes", 1, &share->processes, err) ||
            !read_count(object, "gpus", 0, &share->gpus, err))
            return error_wrap(err, "held node %zu", i + 1);
        processes += share->processes;
    }
    if (processes > ALLOCATION_LIMIT)
        return error_set(err, "\"held\" is past the limit of %d processes", ALLOCATION_LIMIT);
    return json_get_text(root, "project", keep, &held->project, err);
}

void held_release(struct allocation *held)
{
    for (size_t i = 0; i < held->count; i++)
        node_release(&held->shares[i].node);
    free(held->shares);
    *held = (struct allocation){0};
}
