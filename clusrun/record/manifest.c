#include "clusrun/record/manifest.h"

#include "clusrun/model/json.h"
#include "clusrun/record/held.h"
#include "clusrun/record/names.h"
#include "clusrun/record/run_id.h"
#include "common/alloc.h"
#include "hostlists/target.h"

#include <limits.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void put_origin(json_t *object, int64_t started)
{
    char scratch[4096];
    struct passwd entry;
    struct passwd *user = NULL;
    (void)getpwuid_r(geteuid(), &entry, scratch, sizeof scratch, &user);
    char *name = user ? alloc_text(user->pw_name) : alloc_format("%u", geteuid());
    char host[HOST_NAME_MAX + 1] = "";
    (void)gethostname(host, sizeof host - 1);
    char *cwd = getcwd(NULL, 0);

    json_put_text(object, "user", name);
    json_put_text(object, "host", host);
    json_put_time(object, "started", started);
    json_put_text(object, "cwd", cwd);
    free(name);
    free(cwd);
}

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

static void put_verb(json_t *head, const struct job *job)
{
    if (job->verb)
        json_put_text(head, "verb", job->verb);
    if (*job->source_digest)
        json_put_text(head, "source", job->source_digest);
    if (!job->arguments.count)
        return;
    json_t *arguments = json_array();
    for (size_t i = 0; i < job->arguments.count; i++) {
        json_t *argument = json_object(); /* an object has room for bytes that are not UTF-8 */
        json_put_text(argument, "value", job->arguments.items[i]);
        MUST(json_array_append_new(arguments, argument));
    }
    json_put(head, "arguments", arguments);
}

/* A line an option and a node: that reads well, and no tree of all the nodes is ever built. */
void manifest_write(struct buffer *out, const struct job *job, const char *directory,
                    int64_t started, enum audience audience)
{
    json_t *head = json_object();
    json_put(head, "format", json_integer(RECORD_FORMAT));
    json_put_text(head, "run", job->run_id);
    put_origin(head, started);
    json_put_text(head, "command", job->command.text);
    put_verb(head, job);
    if (job->nodes_from)
        json_put_text(head, "nodes_from", job->nodes_from);
    if (job->sweep.count) {
        char *sweep = sweep_text(&job->sweep);
        json_put_text(head, "sweep", sweep);
        free(sweep);
    }
    json_put_text(head, "outputdir", directory);
    json_write(out, head, 0);
    buffer_truncate(out, out->size - 1);

    held_write(out, &job->held);
    buffer_add_text(out, ",\n\"options\":[");
    for (size_t i = 0; i < job->setting_count; i++) {
        buffer_add_text(out, i ? ",\n  " : "\n  ");
        json_write(out, setting_to_json(&job->settings[i], audience), 0);
    }
    buffer_add_text(out, "\n],\n\"nodes\":[");
    struct strlist stems = names_of_nodes(job->nodes, job->node_count);
    for (size_t rank = 0; rank < job->node_count; rank++) {
        buffer_add_text(out, rank ? ",\n  " : "\n  ");
        json_write(out, node_to_json(&job->nodes[rank], stems.items[rank]), 0);
    }
    buffer_add_text(out, "\n]}\n");
    strlist_free(&stems);
}

static bool get_optional(struct manifest *manifest, const json_t *object, const char *key,
                         const char **text, struct error *err)
{
    return json_get_text(object, key, &manifest->texts, text, err);
}

static bool get_required(struct manifest *manifest, const json_t *object, const char *key,
                         const char **text, struct error *err)
{
    if (!get_optional(manifest, object, key, text, err))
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

static bool read_head(struct manifest *manifest, struct error *err)
{
    const json_t *root = manifest->root;
    struct job *job = &manifest->job;
    struct origin *origin = &manifest->origin;
    return get_required(manifest, root, "run", &job->run_id, err) &&
           (run_id_is_valid(job->run_id) || error_set(err, "\"run\" is not a run id")) &&
           get_required(manifest, root, "command", &job->command.text, err) &&
           get_optional(manifest, root, "nodes_from", &job->nodes_from, err) &&
           (!job->nodes_from || run_id_is_valid(job->nodes_from) ||
            error_set(err, "\"nodes_from\" is not a run id")) &&
           get_optional(manifest, root, "outputdir", &job->outputdir, err) &&
           get_required(manifest, root, "user", &origin->user, err) &&
           get_required(manifest, root, "host", &origin->host, err) &&
           get_optional(manifest, root, "cwd", &origin->cwd, err) &&
           json_get_time(root, "started", &origin->started, err);
}

static bool read_verb(struct manifest *manifest, struct error *err)
{
    const json_t *arguments = json_object_get(manifest->root, "arguments");
    if (arguments && !json_is_array(arguments))
        return error_set(err, "\"arguments\" is not a list");
    for (size_t i = 0; i < json_array_size(arguments); i++) {
        const char *value = NULL;
        if (!get_required(manifest, json_array_get(arguments, i), "value", &value, err))
            return error_wrap(err, "argument %zu", i + 1);
        strlist_add(&manifest->job.arguments, value);
    }
    const char *source = json_string_value(json_object_get(manifest->root, "source"));
    (void)snprintf(manifest->job.source_digest, sizeof manifest->job.source_digest, "%s",
                   source ? source : "");
    return held_read(manifest->root, &manifest->texts, &manifest->job.held, err) &&
           get_optional(manifest, manifest->root, "verb", &manifest->job.verb, err);
}

static bool read_sweep(struct manifest *manifest, struct error *err)
{
    const char *text = NULL;
    return get_optional(manifest, manifest->root, "sweep", &text, err) &&
           (!text || sweep_parse(text, &manifest->job.sweep, err) || error_wrap(err, "\"sweep\""));
}

static bool read_settings(struct manifest *manifest, struct error *err)
{
    const json_t *options = json_object_get(manifest->root, "options");
    if (!json_is_array(options))
        return error_set(err, "\"options\" is not a list");
    manifest->job.setting_count = json_array_size(options);
    manifest->job.settings = manifest->settings =
        alloc_zeroed(json_array_size(options), sizeof *manifest->settings);
    for (size_t i = 0; i < json_array_size(options); i++) {
        const json_t *option = json_array_get(options, i);
        struct setting *setting = &manifest->settings[i];
        if (!get_required(manifest, option, "name", &setting->name, err) ||
            !get_optional(manifest, option, "value", &setting->value, err))
            return error_wrap(err, "option %zu", i + 1);
        setting->is_private = json_is_true(json_object_get(option, "private"));
        if (json_is_true(json_object_get(option, "withheld")))
            manifest->withheld = setting->value ? setting->value : setting->name;
    }
    return true;
}

/* Whether `key` only holds the exact bytes of another attribute. */
static bool is_exact_twin(const json_t *attributes, const char *key)
{
    const char *suffix = strrchr(key, '_');
    if (!suffix || strcmp(suffix, "_base64") != 0)
        return false;
    char *name = alloc_bytes(key, (size_t)(suffix - key));
    const char *readable = json_string_value(json_object_get(attributes, name));
    free(name);
    return readable && strstr(readable, JSON_REPLACEMENT);
}

static bool read_attributes(struct manifest *manifest, json_t *attributes, struct attribute *room,
                            size_t *count, struct error *err)
{
    for (void *at = json_object_iter(attributes); at; at = json_object_iter_next(attributes, at)) {
        const char *key = json_object_iter_key(at);
        if (is_exact_twin(attributes, key))
            continue;
        room[*count].name = key;
        if (!get_required(manifest, attributes, key, &room[(*count)++].value, err))
            return false;
    }
    return true;
}

/* What reaches ssh passes the same checks as when it was typed. */
static bool read_target(struct manifest *manifest, const json_t *object, struct node *node,
                        struct error *err)
{
    struct target target;
    if (!get_required(manifest, object, "name", &node->name, err) ||
        !target_parse(node->name, &target, err) ||
        !get_optional(manifest, object, "address", &node->address, err) ||
        !get_optional(manifest, object, "user", &node->user, err) ||
        (node->address && !target_check_host(node->address, err)) ||
        (node->user && !target_check_user(node->user, err)))
        return false;
    const json_t *port = json_object_get(object, "port");
    if (port && (json_integer_value(port) < 1 || json_integer_value(port) > UINT16_MAX))
        return error_set(err, "\"port\" is not a port");
    node->port = (unsigned)json_integer_value(port);
    strlist_add(&manifest->texts, target.host);
    node->host = manifest->texts.items[manifest->texts.count - 1];
    return true;
}

static bool read_nodes(struct manifest *manifest, struct error *err)
{
    const json_t *nodes = json_object_get(manifest->root, "nodes");
    size_t count = json_array_size(nodes);
    if (!count)
        return error_set(err, "\"nodes\" is not a list of nodes");
    size_t attribute_count = 0;
    for (size_t rank = 0; rank < count; rank++)
        attribute_count +=
            json_object_size(json_object_get(json_array_get(nodes, rank), "attributes"));
    manifest->job.nodes = manifest->nodes = alloc_zeroed(count, sizeof *manifest->nodes);
    manifest->job.node_count = count;
    manifest->attributes = alloc_zeroed(attribute_count, sizeof *manifest->attributes);
    manifest->by_name = table_new();

    struct attribute *room = manifest->attributes;
    for (size_t rank = 0; rank < count; rank++) {
        const json_t *object = json_array_get(nodes, rank);
        struct node *node = &manifest->nodes[rank];
        if (!read_target(manifest, object, node, err) ||
            !read_attributes(manifest, json_object_get(object, "attributes"), room,
                             &node->attribute_count, err))
            return error_wrap(err, "node %zu", rank + 1);
        node->attributes = room;
        room += node->attribute_count;

        void **known = table_slot(manifest->by_name, node->name, strlen(node->name));
        if (*known)
            return error_set(err, "node %s is there twice", node->name);
        *known = node;
    }
    manifest->stems = names_of_nodes(manifest->nodes, count);
    return true;
}

bool manifest_parse(struct manifest *manifest, const char *data, size_t size, struct error *err)
{
    json_error_t fault;
    *manifest = (struct manifest){.root = json_loadb(data, size, JSON_REJECT_DUPLICATES, &fault)};
    if (!manifest->root)
        return error_set(err, "it is not the record of a run: line %d: %s", fault.line, fault.text);
    return check_format(manifest->root, err) && read_head(manifest, err) &&
           read_verb(manifest, err) && read_sweep(manifest, err) && read_settings(manifest, err) &&
           read_nodes(manifest, err);
}

void manifest_release(struct manifest *manifest)
{
    strlist_free(&manifest->job.arguments);
    held_release(&manifest->job.held);
    strlist_free(&manifest->stems);
    free(manifest->nodes);
    free(manifest->attributes);
    free(manifest->settings);
    table_free(manifest->by_name, NULL);
    strlist_free(&manifest->texts);
    json_decref(manifest->root);
    *manifest = (struct manifest){0};
}

bool manifest_find(const struct manifest *manifest, const char *node, size_t *rank)
{
    const struct node *found = table_get(manifest->by_name, node, strlen(node));
    if (found)
        *rank = (size_t)(found - manifest->nodes);
    return found != NULL;
}
