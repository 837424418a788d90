/* Ansible's YAML form, and the variable files in group_vars and host_vars. */
#include "common/alloc.h"
#include "common/text.h"
#include "common/yaml.h"
#include "hostlists/readers/ansible.h"
#include "hostlists/readers/reader.h"

#include <stdlib.h>
#include <string.h>

static bool read_variables(struct ansible *ansible, const struct ansible_owner *owner,
                           const struct yaml_item *map, struct error *err)
{
    if (!yaml_item_expect(map, YAML_MAP, "a set of variables", err))
        return false;
    for (size_t i = 0; i < map->count; i++) {
        ansible_at(ansible, map->path, map->keys[i]->line);
        if (map->items[i]->kind == YAML_TEXT)
            ansible_add_variable(ansible, owner, map->keys[i]->text, map->items[i]->text);
    }
    return true;
}

static bool read_host(struct ansible *ansible, struct ansible_group *group,
                      const struct yaml_item *name, const struct yaml_item *variables,
                      struct error *err)
{
    ansible_at(ansible, name->path, name->line);
    struct ansible_owner owner = {ANSIBLE_HOST_INLINE, NULL,
                                  ansible_add_hosts(ansible, group, name->text, err)};
    if (!owner.hosts)
        return yaml_item_blame(name, err);
    return !variables || read_variables(ansible, &owner, variables, err);
}

static bool read_group(struct ansible *ansible, struct ansible_group *parent,
                       const struct yaml_item *name, const struct yaml_item *body,
                       struct error *err);

/* `hosts` and `children` are maps, or one name. */
static bool read_part(struct ansible *ansible, struct ansible_group *group,
                      const struct yaml_item *key, const struct yaml_item *part, struct error *err)
{
    if (strcmp(key->text, "vars") == 0)
        return read_variables(ansible, &(struct ansible_owner){ANSIBLE_GROUP_INLINE, group, NULL},
                              part, err);
    bool has_hosts = strcmp(key->text, "hosts") == 0;
    if (!has_hosts && strcmp(key->text, "children") != 0) {
        error_set(err, "a group holds only hosts, children and vars, not '%s'", key->text);
        return yaml_item_blame(key, err);
    }
    if (part->kind == YAML_TEXT)
        return (has_hosts ? read_host : read_group)(ansible, group, part, NULL, err);
    bool ok = yaml_item_expect(part, YAML_MAP, key->text, err);
    for (size_t i = 0; ok && i < part->count; i++)
        ok = (has_hosts ? read_host : read_group)(ansible, group, part->keys[i], part->items[i],
                                                  err);
    return ok;
}

static bool read_group(struct ansible *ansible, struct ansible_group *parent,
                       const struct yaml_item *name, const struct yaml_item *body,
                       struct error *err)
{
    ansible_at(ansible, name->path, name->line);
    struct ansible_group *group = ansible_group(ansible, name->text, true);
    if (parent)
        ansible_add_child(parent, group);
    bool ok = !body || yaml_item_expect(body, YAML_MAP, "a group", err);
    for (size_t i = 0; ok && body && i < body->count; i++)
        ok = read_part(ansible, group, body->keys[i], body->items[i], err);
    return ok;
}

bool ansible_read_yaml(struct ansible *ansible, const char *path, const struct buffer *text,
                       struct error *err)
{
    struct yaml_file *file = yaml_file_from(path, text->data, text->size, err);
    const struct yaml_item *root = file ? yaml_file_root(file) : NULL;
    bool ok = root && yaml_item_expect(root, YAML_MAP, "the inventory", err);
    for (size_t i = 0; ok && i < root->count; i++)
        ok = read_group(ansible, NULL, root->keys[i], root->items[i], err);
    yaml_file_close(file);
    return ok;
}

static size_t ending_length(const char *path)
{
    static const char *const endings[] = {".yml", ".yaml", ".json"};
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (text_ends_with(path, endings[i]))
            return strlen(endings[i]);
    return 0;
}

static bool read_variable_file(struct ansible *ansible, const struct ansible_owner *owner,
                               const char *path, struct error *err)
{
    struct yaml_file *file = yaml_file_open(path, READER_FILE_LIMIT, err);
    const struct yaml_item *root = file ? yaml_file_root(file) : NULL;
    bool ok = root && (text_starts_with(root->text, ANSIBLE_VAULT_MARK) ||
                       read_variables(ansible, owner, root, err));
    yaml_file_close(file);
    return ok;
}

static bool read_variable_path(struct ansible *ansible, const struct ansible_owner *owner,
                               const char *path, struct error *err)
{
    if (!reader_is_folder(path))
        return read_variable_file(ansible, owner, path, err);
    struct strlist paths = {0};
    bool ok = reader_list_tree(path, (const char *[]){NULL}, &paths, err);
    for (size_t i = 0; ok && i < paths.count; i++)
        if (ending_length(paths.items[i]) || !strchr(basename(paths.items[i]), '.'))
            ok = read_variable_file(ansible, owner, paths.items[i], err);
    strlist_free(&paths);
    return ok;
}

static bool read_variables_of(struct ansible *ansible, enum ansible_level level, const char *path,
                              struct error *err)
{
    char *name = alloc_bytes(basename(path), strlen(basename(path)) - ending_length(path));
    struct ansible_owner owner = {.level = level};
    if (level == ANSIBLE_GROUP_FILE)
        owner.group = ansible_find_group(ansible, name);
    else
        owner.hosts = ansible_find_host(ansible, name);
    free(name);
    return (!owner.group && !owner.hosts) || read_variable_path(ansible, &owner, path, err) ||
           ansible_note_bad_variables(ansible, &owner, err);
}

static bool read_variable_folder(struct ansible *ansible, enum ansible_level level,
                                 const char *parent, const char *name, struct error *err)
{
    char *folder = alloc_format("%s/%s", parent, name);
    struct strlist paths = {0};
    bool ok = !reader_is_folder(folder) || reader_list_folder(folder, true, &paths, err);
    for (size_t i = 0; ok && i < paths.count; i++)
        ok = read_variables_of(ansible, level, paths.items[i], err);
    strlist_free(&paths);
    free(folder);
    return ok;
}

bool ansible_read_variable_folders(struct ansible *ansible, const char *folder, struct error *err)
{
    return read_variable_folder(ansible, ANSIBLE_GROUP_FILE, folder, "group_vars", err) &&
           read_variable_folder(ansible, ANSIBLE_HOST_FILE, folder, "host_vars", err);
}
