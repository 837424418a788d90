#include "clusrun/record/manifest_file.h"

#include "clusrun/model/grouping.h"
#include "clusrun/model/json.h"
#include "clusrun/record/held.h"
#include "clusrun/record/names.h"
#include "clusrun/record/origin.h"
#include "clusrun/record/run_id.h"
#include "common/alloc.h"
#include "hostlists/target.h"

#include <stdlib.h>
#include <string.h>

static json_t *setting_to_json(const struct setting *setting, enum audience audience)
{
    json_t *object = json_object();
    json_put_text(object, "name", setting->name);
    if (setting->is_private && setting->value && audience == FOR_EVERYONE) {
        const char *equals = strchr(setting->value, '=');
        char *name = alloc_bytes(setting->value, equals ? (size_t)(equals - setting->value) : 0);
        json_put_text(object, "value", name);
        json_put(object, "withheld", json_true());
        free(name);
    } else {
        json_put_text(object, "value", setting->value);
    }
    if (setting->is_private)
        json_put(object, "private", json_true());
    return object;
}

static json_t *node_to_json(const struct node *node, const char *stem)
{
    json_t *object = json_object();
    json_t *attributes = json_object();
    json_put_text(object, "name", node->name);
    if (strcmp(stem, node->name) != 0)
        json_put_text(object, "file", stem);
    if (node->address)
        json_put_text(object, "address", node->address);
    if (node->user)
        json_put_text(object, "user", node->user);
    if (node->port)
        json_put(object, "port", json_integer(node->port));
    for (size_t i = 0; i < node->attribute_count; i++)
        json_put_text(attributes, node->attributes[i].name, node->attributes[i].value);
    json_put(object, "attributes", attributes);
    return object;
}

static void put_verb(json_t *head, const struct manifest *manifest)
{
    if (manifest->verb)
        json_put_text(head, "verb", manifest->verb);
    if (*manifest->source.text)
        json_put_text(head, "source", manifest->source.text);
    if (!manifest->arguments.count)
        return;
    json_t *arguments = json_array();
    for (size_t i = 0; i < manifest->arguments.count; i++) {
        json_t *argument = json_object(); /* an object has room for bytes that are not UTF-8 */
        json_put_text(argument, "value", manifest->arguments.items[i]);
        MUST(json_array_append_new(arguments, argument));
    }
    json_put(head, "arguments", arguments);
}

/* For those who read the file; clusrun itself takes the nodes from their list. */
static void put_nodeset(json_t *head, const struct manifest *manifest)
{
    struct node_group nodes = {0};
    for (size_t rank = 0; rank < manifest->node_count; rank++)
        node_group_add(&nodes, manifest->nodes[rank].name);
    char *folded = node_group_take(&nodes);
    json_put_text(head, "nodeset", folded);
    free(folded);
}

static void put_steps(json_t *head, const char *key, const struct strlist *names)
{
    if (!names->count)
        return;
    json_t *steps = json_array();
    for (size_t i = 0; i < names->count; i++) {
        json_t *step = json_object();
        json_put_text(step, "name", names->items[i]);
        MUST(json_array_append_new(steps, step));
    }
    json_put(head, key, steps);
}

/* Each option and each node is a line: that reads well, and needs no JSON tree of all nodes. */
void manifest_file_rewrite(struct buffer *out, const struct manifest *manifest,
                           const char *directory, const struct origin *origin,
                           enum audience audience)
{
    json_t *head = json_object();
    json_put(head, "format", json_integer(RECORD_FORMAT));
    json_put_text(head, "run", manifest->run_id);
    if (manifest->name)
        json_put_text(head, "name", manifest->name);
    if (manifest->note)
        json_put_text(head, "note", manifest->note);
    json_put_text(head, "user", origin->user);
    if (origin->person)
        json_put_text(head, "person", origin->person);
    json_put_text(head, "host", origin->host);
    json_put_time(head, "started", origin->started);
    json_put_text(head, "cwd", origin->cwd);
    json_put_text(head, "command", manifest->title);
    put_nodeset(head, manifest);
    put_verb(head, manifest);
    put_steps(head, "steps", &manifest->steps);
    put_steps(head, "always", &manifest->always);
    if (manifest->nodes_from)
        json_put_text(head, "nodes_from", manifest->nodes_from);
    char *sweep = sweep_text(&manifest->sweep);
    if (sweep)
        json_put_text(head, "sweep", sweep);
    free(sweep);
    json_put_text(head, "outputdir", directory);
    json_write(out, head, 0);
    buffer_truncate(out, out->size - 1); /* the closing brace */

    held_write(out, &manifest->held);
    buffer_add_text(out, ",\n\"options\":[");
    for (size_t i = 0; i < manifest->setting_count; i++) {
        buffer_add_text(out, i ? ",\n  " : "\n  ");
        json_write(out, setting_to_json(&manifest->settings[i], audience), 0);
    }
    buffer_add_text(out, "\n],\n\"nodes\":[");
    struct strlist stems = names_of_nodes(manifest->nodes, manifest->node_count);
    for (size_t rank = 0; rank < manifest->node_count; rank++) {
        buffer_add_text(out, rank ? ",\n  " : "\n  ");
        json_write(out, node_to_json(&manifest->nodes[rank], stems.items[rank]), 0);
    }
    buffer_add_text(out, "\n]}\n");
    strlist_free(&stems);
}

void manifest_file_write(struct buffer *out, const struct manifest *manifest, const char *directory,
                         int64_t started, enum audience audience)
{
    struct strlist texts = {0};
    struct origin origin = origin_now(started, &texts);
    manifest_file_rewrite(out, manifest, directory, &origin, audience);
    strlist_free(&texts);
}

static bool get_optional(struct manifest_file *file, const json_t *object, const char *key,
                         const char **text, struct error *err)
{
    return json_get_text(object, key, &file->texts, text, err);
}

static bool get_required(struct manifest_file *file, const json_t *object, const char *key,
                         const char **text, struct error *err)
{
    if (!get_optional(file, object, key, text, err))
        return false;
    if (!*text)
        error_set(err, "\"%s\" is missing", key);
    return *text != NULL;
}

static bool check_format(const json_t *root, struct error *err)
{
    json_int_t format = json_integer_value(json_object_get(root, "format"));
    if (format > RECORD_FORMAT)
        return error_set(err, "it has format %lld, and this clusrun reads up to format %d: upgrade",
                         (long long)format, RECORD_FORMAT);
    return format > 0 || error_set(err, "it is not the record of a run: \"format\" is missing");
}

static bool read_head(struct manifest_file *file, struct error *err)
{
    const json_t *root = file->root;
    struct manifest *manifest = &file->manifest;
    struct origin *origin = &file->origin;
    return get_required(file, root, "run", &manifest->run_id, err) &&
           (run_id_is_valid(manifest->run_id) || error_set(err, "\"run\" is not a run id")) &&
           get_optional(file, root, "name", &manifest->name, err) &&
           get_optional(file, root, "note", &manifest->note, err) &&
           get_required(file, root, "command", &manifest->title, err) &&
           get_optional(file, root, "nodes_from", &manifest->nodes_from, err) &&
           (!manifest->nodes_from || run_id_is_valid(manifest->nodes_from) ||
            error_set(err, "\"nodes_from\" is not a run id")) &&
           get_optional(file, root, "outputdir", &manifest->outputdir, err) &&
           get_required(file, root, "user", &origin->user, err) &&
           get_optional(file, root, "person", &origin->person, err) &&
           get_required(file, root, "host", &origin->host, err) &&
           get_optional(file, root, "cwd", &origin->cwd, err) &&
           json_get_time(root, "started", &origin->started, err);
}

static bool read_verb(struct manifest_file *file, struct error *err)
{
    const json_t *arguments = json_object_get(file->root, "arguments");
    if (arguments && !json_is_array(arguments))
        return error_set(err, "\"arguments\" is not a list");
    for (size_t i = 0; i < json_array_size(arguments); i++) {
        const char *value = NULL;
        if (!get_required(file, json_array_get(arguments, i), "value", &value, err))
            return error_wrap(err, "argument %zu", i + 1);
        strlist_add(&file->manifest.arguments, value);
    }
    const char *source = json_string_value(json_object_get(file->root, "source"));
    (void)snprintf(file->manifest.source.text, sizeof file->manifest.source.text, "%s",
                   source ? source : "");
    return held_read(file->root, &file->texts, &file->manifest.held, err) &&
           get_optional(file, file->root, "verb", &file->manifest.verb, err);
}

static bool read_steps(struct manifest_file *file, const char *key, struct strlist *names,
                       struct error *err)
{
    const json_t *steps = json_object_get(file->root, key);
    for (size_t i = 0; i < json_array_size(steps); i++) {
        const char *name = NULL;
        if (!get_required(file, json_array_get(steps, i), "name", &name, err))
            return error_wrap(err, "step %zu", i + 1);
        strlist_add(names, name);
    }
    return true;
}

static bool read_sweep(struct manifest_file *file, struct error *err)
{
    const char *text = NULL;
    return get_optional(file, file->root, "sweep", &text, err) &&
           (!text || sweep_parse(text, &file->manifest.sweep, err) || error_wrap(err, "\"sweep\""));
}

static bool read_settings(struct manifest_file *file, struct error *err)
{
    const json_t *options = json_object_get(file->root, "options");
    if (!json_is_array(options))
        return error_set(err, "\"options\" is not a list");
    file->manifest.setting_count = json_array_size(options);
    file->manifest.settings = file->settings =
        alloc_zeroed(json_array_size(options), sizeof *file->settings);
    for (size_t i = 0; i < json_array_size(options); i++) {
        const json_t *option = json_array_get(options, i);
        struct setting *setting = &file->settings[i];
        if (!get_required(file, option, "name", &setting->name, err) ||
            !get_optional(file, option, "value", &setting->value, err))
            return error_wrap(err, "option %zu", i + 1);
        setting->is_private = json_is_true(json_object_get(option, "private"));
        if (json_is_true(json_object_get(option, "withheld")))
            file->withheld = setting->value ? setting->value : setting->name;
    }
    return true;
}

/* Whether `key` only holds the exact bytes of another attribute. */
static bool is_base64_key(const json_t *attributes, const char *key)
{
    const char *suffix = strrchr(key, '_');
    if (!suffix || strcmp(suffix, "_base64") != 0)
        return false;
    char *name = alloc_bytes(key, (size_t)(suffix - key));
    const char *readable = json_string_value(json_object_get(attributes, name));
    free(name);
    return readable && strstr(readable, JSON_REPLACEMENT);
}

static bool read_attributes(struct manifest_file *file, json_t *attributes, struct attribute *room,
                            size_t *count, struct error *err)
{
    for (void *at = json_object_iter(attributes); at; at = json_object_iter_next(attributes, at)) {
        const char *key = json_object_iter_key(at);
        if (is_base64_key(attributes, key))
            continue;
        room[*count].name = key;
        if (!get_required(file, attributes, key, &room[(*count)++].value, err))
            return false;
    }
    return true;
}

/* What reaches ssh passes the same checks as when it was typed. */
static bool read_target(struct manifest_file *file, const json_t *object, struct node *node,
                        struct error *err)
{
    struct target target;
    if (!get_required(file, object, "name", &node->name, err) ||
        !target_parse(node->name, &target, err) ||
        !get_optional(file, object, "address", &node->address, err) ||
        !get_optional(file, object, "user", &node->user, err) ||
        (node->address && !target_check_host(node->address, err)) ||
        (node->user && !target_check_user(node->user, err)))
        return false;
    const json_t *port = json_object_get(object, "port");
    if (port && (json_integer_value(port) < 1 || json_integer_value(port) > UINT16_MAX))
        return error_set(err, "\"port\" is not a port");
    node->port = (unsigned)json_integer_value(port);
    node->host = strlist_keep(&file->texts, target.host);
    return true;
}

static bool read_nodes(struct manifest_file *file, struct error *err)
{
    const json_t *nodes = json_object_get(file->root, "nodes");
    size_t count = json_array_size(nodes);
    if (!count)
        return error_set(err, "\"nodes\" is not a list of nodes");
    size_t attribute_count = 0;
    for (size_t rank = 0; rank < count; rank++)
        attribute_count +=
            json_object_size(json_object_get(json_array_get(nodes, rank), "attributes"));
    file->manifest.nodes = file->nodes = alloc_zeroed(count, sizeof *file->nodes);
    file->manifest.node_count = count;
    file->attributes = alloc_zeroed(attribute_count, sizeof *file->attributes);
    file->by_name = table_new();

    struct attribute *room = file->attributes;
    for (size_t rank = 0; rank < count; rank++) {
        const json_t *object = json_array_get(nodes, rank);
        struct node *node = &file->nodes[rank];
        if (!read_target(file, object, node, err) ||
            !read_attributes(file, json_object_get(object, "attributes"), room,
                             &node->attribute_count, err))
            return error_wrap(err, "node %zu", rank + 1);
        node->attributes = room;
        room += node->attribute_count;

        void **known = table_slot(file->by_name, node->name, strlen(node->name));
        if (*known)
            return error_set(err, "node %s is there twice", node->name);
        *known = node;
    }
    file->stems = names_of_nodes(file->nodes, count);
    return true;
}

bool manifest_file_parse(struct manifest_file *file, const char *data, size_t size,
                         struct error *err)
{
    json_error_t fault;
    *file = (struct manifest_file){.root = json_loadb(data, size, JSON_REJECT_DUPLICATES, &fault)};
    if (!file->root)
        return error_set(err, "it is not the record of a run: line %d: %s", fault.line, fault.text);
    return check_format(file->root, err) && read_head(file, err) && read_verb(file, err) &&
           read_steps(file, "steps", &file->manifest.steps, err) &&
           read_steps(file, "always", &file->manifest.always, err) && read_sweep(file, err) &&
           read_settings(file, err) && read_nodes(file, err);
}

void manifest_file_release(struct manifest_file *file)
{
    strlist_free(&file->manifest.arguments);
    strlist_free(&file->manifest.steps);
    strlist_free(&file->manifest.always);
    held_release(&file->manifest.held);
    strlist_free(&file->stems);
    free(file->nodes);
    free(file->attributes);
    free(file->settings);
    table_free(file->by_name, NULL);
    strlist_free(&file->texts);
    json_decref(file->root);
    *file = (struct manifest_file){0};
}

bool manifest_file_find(const struct manifest_file *file, const char *node, size_t *rank)
{
    const struct node *found = table_get(file->by_name, node, strlen(node));
    if (found)
        *rank = (size_t)(found - file->nodes);
    return found != NULL;
}
