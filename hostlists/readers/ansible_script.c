/* Ansible's inventory scripts, and the JSON that they and `ansible-inventory --list` print. */
#include "common/alloc.h"
#include "common/text.h"
#include "common/trust.h"
#include "hostlists/nonsense.h"
#include "hostlists/readers/ansible.h"
#include "hostlists/readers/printed_json.h"
#include "hostlists/readers/reader.h"

#include <stdlib.h>
#include <string.h>

/* For a value that is encrypted or no text. As a template, it is an error in an address or user. */
#define UNKNOWN_VALUE "{{ }}"

static bool read_variables(struct ansible *ansible, const struct ansible_owner *owner,
                           json_t *variables, struct error *err)
{
    if (variables && !json_is_object(variables))
        return error_set(err, "variables must be an object");
    for (void *at = json_object_iter(variables); at; at = json_object_iter_next(variables, at)) {
        const json_t *value = json_object_iter_value(at);
        const json_t *wrapped = json_object_get(value, "__ansible_unsafe");
        const char *name = json_object_iter_key(at);
        char *text = printed_json_text(wrapped ? wrapped : value);
        if (!text && !json_is_null(value) && text_starts_with(name, "ansible_"))
            text = alloc_text(UNKNOWN_VALUE);
        if (text)
            ansible_add_variable(ansible, owner, name, text);
        free(text);
    }
    return true;
}

/* NULL if `list` has no text there. */
static const char *name_at(const json_t *list, size_t index)
{
    const json_t *item = json_array_get(list, index);
    const json_t *wrapped = json_object_get(item, "__ansible_unsafe");
    return json_string_value(wrapped ? wrapped : item);
}

static bool check_names(const json_t *list, const char *what, struct error *err)
{
    bool ok = !list || json_is_array(list);
    for (size_t i = 0; ok && i < json_array_size(list); i++)
        ok = name_at(list, i) != NULL;
    return ok || error_set(err, "%s must be a list of names", what);
}

/* A script's names are no patterns. */
static bool add_host(struct ansible *ansible, struct ansible_group *group, const char *name,
                     struct error *err)
{
    const struct nodeset *hosts = ansible_add_hosts(ansible, group, name, err);
    return hosts && nonsense_check(name, NONSENSE_NODES, err) &&
           (nodeset_has(hosts, name) ||
            error_set(err, "'%.200s' must be one host's name, with no range or port", name));
}

static bool read_group(struct ansible *ansible, const char *name, json_t *body, struct error *err)
{
    const json_t *hosts = json_is_array(body) ? body : json_object_get(body, "hosts");
    const json_t *children = json_object_get(body, "children");
    json_t *variables = json_object_get(body, "vars");
    /* Ansible would take {"error": {"code": 503}} for a host called error. */
    if (!hosts && !children && !variables && (!json_is_object(body) || json_object_size(body)))
        return error_set(err, "a group must be a list of hosts, or have hosts, children or vars");
    struct ansible_group *group = ansible_group(ansible, name, true);
    struct ansible_owner owner = {ANSIBLE_GROUP_INLINE, group, NULL};
    bool ok = check_names(hosts, "hosts", err) && check_names(children, "children", err) &&
              read_variables(ansible, &owner, variables, err);
    for (size_t i = 0; ok && i < json_array_size(hosts); i++)
        ok = add_host(ansible, group, name_at(hosts, i), err);
    for (size_t i = 0; ok && i < json_array_size(children); i++)
        ansible_add_child(group, ansible_group(ansible, name_at(children, i), true));
    return ok;
}

static bool read_host(struct ansible *ansible, const char *name, json_t *variables,
                      struct error *err)
{
    struct ansible_owner owner = {ANSIBLE_HOST_INLINE, NULL, ansible_find_host(ansible, name)};
    return !owner.hosts || read_variables(ansible, &owner, variables, err) ||
           error_wrap(err, "%.200s", name);
}

static json_t *host_variables(const json_t *list)
{
    return json_object_get(json_object_get(list, "_meta"), "hostvars");
}

bool ansible_read_json(struct ansible *ansible, const char *name, json_t *list, struct error *err)
{
    ansible_at(ansible, name, 0);
    for (void *at = json_object_iter(list); at; at = json_object_iter_next(list, at)) {
        const char *group = json_object_iter_key(at);
        if (strcmp(group, "_meta") != 0 &&
            !read_group(ansible, group, json_object_iter_value(at), err))
            return error_wrap(err, "%s: '%.200s'", name, group);
    }
    json_t *hosts = host_variables(list);
    bool ok = !hosts || json_is_object(hosts) || error_set(err, "hostvars must be an object");
    for (void *at = json_object_iter(hosts); ok && at; at = json_object_iter_next(hosts, at))
        ok = read_host(ansible, json_object_iter_key(at), json_object_iter_value(at), err);
    return ok || error_wrap(err, "%s", name);
}

/* The one object that the script prints, to release; or NULL. `host` is NULL for --list. */
static json_t *ask(struct inventory *inventory, const char *script, const char *host,
                   struct error *err)
{
    const char *arguments[] = {script, host ? "--host" : "--list", host, NULL};
    char *name =
        alloc_format("`%s %s%s%s`", script, arguments[1], host ? " " : "", host ? host : "");
    const struct buffer *output = command_output(
        inventory_outputs(inventory), name, (struct spawn_request){.arguments = arguments}, err);
    json_t *objects = output ? printed_json_load(output, err) : NULL;
    json_t *object = json_array_size(objects) == 1 ? json_incref(json_array_get(objects, 0)) : NULL;
    if (objects && !object)
        error_set(err, "one JSON object was expected");
    if (output && !object)
        error_wrap(err, "the output of %s", name);
    json_decref(objects);
    free(name);
    return object;
}

/* A script that gives no _meta is asked about each host, as Ansible does. */
static bool ask_each_host(struct ansible *ansible, struct inventory *inventory, const char *script,
                          struct error *err)
{
    const struct nodeset *hosts = ansible_hosts(ansible);
    bool ok = true;
    for (size_t i = 0; ok && i < nodeset_count(hosts); i++) {
        char host[NODE_NAME_SIZE];
        json_t *variables = ask(inventory, script, nodeset_name(hosts, i, host), err);
        ok = variables && read_host(ansible, host, variables, err);
        json_decref(variables);
    }
    return ok;
}

bool ansible_read_script(struct ansible *ansible, struct inventory *inventory, const char *path,
                         struct error *err)
{
    if (!trust_check_path(path, err))
        return error_wrap(err, "%s is not run", path);
    char *script = alloc_format("%s%s", strchr(path, '/') ? "" : "./", path); /* not from $PATH */
    char *name = alloc_format("the output of `%s --list`", script);
    json_t *list = ask(inventory, script, NULL, err);
    bool ok = list && ansible_read_json(ansible, name, list, err) &&
              (host_variables(list) || ask_each_host(ansible, inventory, script, err));
    json_decref(list);
    free(name);
    free(script);
    return ok;
}
