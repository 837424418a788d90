/*
 * ClusterShell's groups: a flat file of `group: nodes` lines, which is the source `local`; a YAML
 * file of sources; or a folder such as /etc/clustershell.
 * The commands of its groups.conf are only noted here, and run when a group is asked for.
 */
#include "common/alloc.h"
#include "common/file.h"
#include "common/table.h"
#include "common/text.h"
#include "common/yaml.h"
#include "hostlists/group_sources.h"
#include "hostlists/readers/reader.h"

#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* With a no-break space and a byte order mark. */
#define GAPS " \t\r\n\"',:{}\xc2\xa0\xef\xbb\xbf"

static const char *const united[] = {"all", "GPU", "CPU", NULL};

struct clustershell {
    struct inventory *inventory;
    struct table *groups; /* each SOURCE:GROUP */
    char *default_source;
    struct group_sources *commands; /* the inventory's; NULL without a groups.conf */
    bool has_default_command;
    bool follows_empty_group;
    const char *fault;       /* of a file in the folder, whose sources are therefore unknown */
    struct table *bad_words; /* the fault of a bad file, by each word in it, in lower case */
    const char *unreadable;  /* the fault of a file whose words are unknown too */
};

static bool add_group(struct clustershell *reader, const char *source, const char *name,
                      const char *nodes, struct error *err)
{
    if (!*name || strchr(source, ':'))
        return error_set(err, "a group's name is empty, or its source's name holds ':'");
    /* A site's own command for `local` replaces the flat file. */
    if (reader->commands && group_sources_has(reader->commands, source))
        return true;
    char *group = alloc_format("%s:%s", source, name);
    bool ok = table_add(reader->groups, group, strlen(group)) || !strpbrk(nodes, "!&^") ||
              error_set(err,
                        "'%s' was begun earlier, so it is unclear what an operator here "
                        "applies to; define it in one place",
                        name);
    struct inventory_entry entry = {group, nodes, source, NULL};
    ok = ok && inventory_add_entry(reader->inventory, &entry, err);
    free(group);
    return ok;
}

static bool read_flat_line(void *context, char *line, struct error *err)
{
    struct clustershell *reader = context;
    bool is_indented = *line == ' ' || *line == '\t';
    line[strcspn(line, "#")] = '\0';
    line = text_trim(line);
    if (!*line)
        return true;
    const char *name = text_trim(strsep(&line, ":"));
    if (!line || (is_indented && reader->follows_empty_group))
        return error_set(err,
                         "expected 'group: nodes'; if this file is YAML, end its name in .yaml");
    line = text_trim(line);
    reader->follows_empty_group = !*line;
    return add_group(reader, "local", name, line, err);
}

static bool read_yaml_group(struct clustershell *reader, const char *source,
                            const struct yaml_item *key, const struct yaml_item *value,
                            struct error *err)
{
    if (value->kind == YAML_MAP)
        return yaml_item_expect(value, YAML_LIST, "a group", err);
    struct strlist parts = {0};
    bool ok = true;
    if (value->kind == YAML_TEXT)
        strlist_add(&parts, value->text);
    for (size_t i = 0; ok && i < value->count; i++) {
        ok = yaml_item_expect(value->items[i], YAML_TEXT, "a node set", err);
        strlist_add(&parts, value->items[i]->text);
    }
    char *nodes = strlist_join(&parts, ",");
    inventory_at(reader->inventory, key->path, key->line);
    ok = ok && (add_group(reader, source, key->text, nodes, err) || yaml_item_blame(key, err));
    free(nodes);
    strlist_free(&parts);
    return ok;
}

static bool read_yaml(struct clustershell *reader, const struct yaml_item *root, struct error *err)
{
    if (!yaml_item_expect(root, YAML_MAP, "the file", err))
        return false;
    for (size_t i = 0; i < root->count; i++) {
        const struct yaml_item *groups = root->items[i];
        if (!yaml_item_expect(groups, YAML_MAP, "a source, which holds the groups,", err))
            return false;
        for (size_t k = 0; k < groups->count; k++)
            if (!read_yaml_group(reader, root->keys[i]->text, groups->keys[k], groups->items[k],
                                 err))
                return false;
    }
    return true;
}

static bool is_yaml(const char *path)
{
    return text_ends_with(path, ".yaml") || text_ends_with(path, ".yml");
}

static bool read_file(struct clustershell *reader, const char *path, struct error *err)
{
    reader->follows_empty_group = false;
    if (!is_yaml(path))
        return reader_each_line(reader->inventory, path, read_flat_line, reader, err);
    struct yaml_file *file = yaml_file_open(path, READER_FILE_LIMIT, err);
    bool ok = file && read_yaml(reader, yaml_file_root(file), err);
    yaml_file_close(file);
    return ok;
}

static bool read_setting(void *context, char *line, struct error *err)
{
    (void)err;
    struct clustershell *reader = context;
    const char *name = text_trim(strsep(&line, ":="));
    if (line && !reader->default_source && strcmp(name, "default") == 0)
        reader->default_source = alloc_text(text_trim(line));
    return true;
}

/* A file can add to the groups of other files, but only to those that it names. */
static void note_bad_words(struct clustershell *reader, const char *path)
{
    struct buffer content = {0};
    struct error unused;
    if (!file_read(path, READER_FILE_LIMIT, &content, &unused) ||
        strlen(buffer_text(&content)) != content.size)
        reader->unreadable = reader->fault;
    struct strlist words = {0};
    strlist_split(&words, buffer_text(&content), GAPS);
    if (!is_yaml(path))
        strlist_add(&words, "local");
    for (size_t i = 0; i < words.count; i++)
        *table_slot(reader->bad_words, text_lower(words.items[i]), strlen(words.items[i])) =
            (void *)reader->fault;
    strlist_free(&words);
    buffer_free(&content);
}

/* The fault of a bad file that has every word of `SOURCE:GROUP` or `GROUP`; else NULL. */
static const char *fault_naming(const struct clustershell *reader, const char *group)
{
    struct strlist words = {0};
    strlist_split(&words, group, GAPS);
    const char *fault = reader->fault;
    for (size_t i = 0; fault && i < words.count; i++)
        fault = table_get(reader->bad_words, text_lower(words.items[i]), strlen(words.items[i]));
    strlist_free(&words);
    return fault ? fault : reader->unreadable;
}

static bool read_file_of_folder(struct clustershell *reader, const char *path, struct error *err)
{
    size_t first = table_count(reader->groups);
    if (read_file(reader, path, err))
        return true;
    reader->fault = inventory_is_sole_source(reader->inventory)
                        ? inventory_add_fault(reader->inventory, REACH_NAMED, err)
                        : NULL;
    for (size_t i = first; i < table_count(reader->groups); i++)
        inventory_spoil_group(reader->inventory, table_key_at(reader->groups, i), reader->fault);
    note_bad_words(reader, path);
    return reader->fault != NULL;
}

static bool read_settings(struct clustershell *reader, const char *path, struct error *err)
{
    if (!reader_each_line(reader->inventory, path, read_setting, reader, err))
        return false;
    struct strlist paths = {0};
    strlist_add(&paths, path);
    reader->commands = group_sources_open(&paths, inventory_outputs(reader->inventory));
    group_sources_drop_stock_local(reader->commands);
    strlist_free(&paths);
    return true;
}

static bool has_written_source(const struct clustershell *reader, const char *source)
{
    for (size_t i = 0; i < table_count(reader->groups); i++) {
        const char *rest = text_after(table_key_at(reader->groups, i), source);
        if (rest && *rest == ':')
            return true;
    }
    return false;
}

/* A default that no file has may be in a bad one, so bare names then fail with its fault. */
static void hand_over_commands(struct clustershell *reader)
{
    const char *source = reader->default_source;
    struct error fault;
    reader->has_default_command =
        source && (group_sources_has(reader->commands, source) ||
                   (!group_sources_check(reader->commands, &fault) &&
                    strcmp(source, "local") != 0 && !has_written_source(reader, source)));
    inventory_add_commands(reader->inventory, reader->commands,
                           reader->has_default_command ? source : NULL);
}

static bool read_folder(struct clustershell *reader, const char *folder, struct error *err)
{
    char *settings = alloc_format("%s/groups.conf", folder);
    char *flat = alloc_format("%s/groups", folder);
    char *inner = alloc_format("%s/groups.d", folder);
    bool has_flat = access(flat, F_OK) == 0;
    struct strlist paths = {0};
    bool ok = (access(settings, F_OK) != 0 || read_settings(reader, settings, err)) &&
              (!has_flat || read_file_of_folder(reader, flat, err)) &&
              reader_list_folder(reader_is_folder(inner) ? inner : folder, false, &paths, err);
    for (size_t i = 0; ok && i < paths.count; i++)
        if (is_yaml(paths.items[i]) || (!has_flat && text_ends_with(paths.items[i], "/local.cfg")))
            ok = read_file_of_folder(reader, paths.items[i], err);
    if (reader->commands)
        hand_over_commands(reader);
    strlist_free(&paths);
    free(settings);
    free(flat);
    free(inner);
    return ok;
}

/* Whether a bad file could have given the bare name to other nodes, and not just a rival. */
static bool is_open_to_others(const struct clustershell *reader, const char *name)
{
    return reader->default_source || text_is_one_of(name, united);
}

/* A bare name means the default source's group, and failing that any source's. */
static bool shorten_names(const struct clustershell *reader, struct error *err)
{
    bool ok = true;
    /* A command has every bare name, so the files' nodes are not in these by themselves. */
    for (size_t i = 0; ok && reader->has_default_command && united[i]; i++)
        ok = inventory_add(reader->inventory, united[i], NULL, err);
    for (size_t i = 0; ok && i < table_count(reader->groups); i++) {
        const char *group = table_key_at(reader->groups, i);
        char *preferred = alloc_format("%s%s", reader->default_source ? reader->default_source : "",
                                       strchr(group, ':'));
        const char *name = strchr(group, ':') + 1;
        bool lacks_preferred = !reader->has_default_command &&
                               !table_get(reader->groups, preferred, strlen(preferred));
        /* A bad file's group may have a name that is none. */
        if (inventory_has_group(reader->inventory, group) &&
            (lacks_preferred || strcmp(preferred, group) == 0))
            ok = inventory_shorten(reader->inventory, group, err);
        inventory_spoil_group(reader->inventory, group, fault_naming(reader, group));
        if (lacks_preferred)
            inventory_spoil_group(reader->inventory, name,
                                  is_open_to_others(reader, name) ? reader->fault
                                                                  : fault_naming(reader, name));
        free(preferred);
    }
    return ok;
}

/* A groups.conf stands for its folder. */
static bool is_settings(const char *path)
{
    const char *slash = strrchr(path, '/');
    return strcmp(slash ? slash + 1 : path, "groups.conf") == 0;
}

bool read_clustershell(struct inventory *inventory, const char *path, struct error *err)
{
    struct clustershell reader = {
        .inventory = inventory, .groups = table_new(), .bad_words = table_new()};
    char *copy = alloc_text(path);
    if (is_settings(path) && access(path, F_OK) == 0)
        path = dirname(copy);
    bool ok = (reader_is_folder(path) ? read_folder : read_file)(&reader, path, err) &&
              (shorten_names(&reader, err) || error_wrap(err, "%s", path));
    table_free(reader.groups, NULL);
    table_free(reader.bad_words, NULL);
    free(reader.default_source);
    free(copy);
    return ok;
}
