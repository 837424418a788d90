#include "hostlists/group_sources.h"

#include "common/alloc.h"
#include "common/ini.h"
#include "common/lines.h"
#include "common/table.h"
#include "common/text.h"
#include "common/trust.h"
#include "common/yaml.h"
#include "hostlists/brackets.h"
#include "hostlists/command_line.h"
#include "hostlists/nonsense.h"

#include <glob.h>
#include <libgen.h>
#include <stdlib.h>
#include <unistd.h>

#define MAIN "Main"
#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"
#define HARMLESS_MARKS ".-+:=/@%"

enum {
    YAML_LIMIT = 256 << 20,
    LIST_LIMIT = 100000
};

struct group_file {
    struct group_file *next;
    char *path;
    char *folder; /* its $CFGDIR, where its commands run */
    struct ini *ini;
    struct yaml_file *yaml;
};

struct group_source {
    const struct group_file *file;
    const char *section;            /* of the file's `ini`, or NULL */
    const struct yaml_item *groups; /* of its `yaml` */
    bool is_alias;
};

struct group_sources {
    struct command_outputs *outputs;
    struct strlist paths; /* each groups.conf that was read */
    struct group_file *main;
    struct group_file *files;
    struct table *by_name;
    struct strlist names;
    char *fault;
};

static struct group_file *add_file(struct group_sources *sources, const char *path)
{
    struct group_file *file = alloc_zeroed(1, sizeof *file);
    char *copy = alloc_text(path);
    const char *folder = dirname(copy);
    char *whole = realpath(folder, NULL);
    *file = (struct group_file){sources->files, alloc_text(path),
                                whole ? whole : alloc_text(folder), ini_new(), NULL};
    free(copy);
    sources->files = file;
    return file;
}

/* As Python's Template: `$NAME` or `${NAME}` for each pair of `values`, and `$$`. To free. */
static char *fill_in(const char *text, const char *const *values)
{
    struct buffer out = {0};
    while (*text) {
        bool has_brace = text_starts_with(text, "${");
        const char *name = text + 1 + has_brace;
        size_t length = *text == '$' ? strspn(name, NAME_LETTERS) : 0;
        const char *const *pair = values;
        while (*pair && (strlen(*pair) != length || strncmp(*pair, name, length) != 0))
            pair += 2;
        if (*pair && (!has_brace || name[length] == '}')) {
            buffer_add_text(&out, pair[1]);
            text = name + length + has_brace;
        } else {
            buffer_add_byte(&out, *text);
            text += 1 + text_starts_with(text, "$$");
        }
    }
    return buffer_take(&out);
}

/* Splits at blanks that are not in quotes, and drops the quotes. */
static void split_folders(const char *at, struct strlist *folders)
{
    while (*(at += strspn(at, " \t\n"))) {
        struct buffer folder = {0};
        for (char quote = '\0'; *at && (quote || !strchr(" \t\n", *at)); at++)
            if (quote ? *at == quote : *at == '"' || *at == '\'')
                quote = (char)(quote ? '\0' : *at);
            else
                buffer_add_byte(&folder, *at);
        strlist_adopt(folders, buffer_take(&folder));
    }
}

/* The files with that ending in the folders of `setting`, which may be NULL. */
static void find_files(const struct group_sources *sources, const char *setting, const char *ending,
                       struct strlist *paths)
{
    struct strlist folders = {0};
    struct strlist seen = {0};
    split_folders(setting ? setting : "", &folders);
    for (size_t i = 0; i < folders.count; i++) {
        char *folder =
            fill_in(folders.items[i], (const char *[]){"CFGDIR", sources->main->folder, NULL});
        char *whole = realpath(folder, NULL);
        char *pattern = alloc_format("%s/*%s", folder, ending);
        glob_t found;
        if (whole && !strlist_has(&seen, whole) && glob(pattern, 0, NULL, &found) == 0) {
            for (size_t k = 0; k < found.gl_pathc; k++)
                if (access(found.gl_pathv[k], R_OK) == 0)
                    strlist_add(paths, found.gl_pathv[k]);
            globfree(&found);
        }
        strlist_add_once(&seen, whole);
        free(pattern);
        free(whole);
        free(folder);
    }
    strlist_free(&seen);
    strlist_free(&folders);
}

static bool add_source(struct group_sources *sources, const char *name, struct group_source source,
                       struct error *err)
{
    struct group_source *known = table_ensure(sources->by_name, name, strlen(name), sizeof *known);
    if (known->file)
        return error_set(err, "the source '%s' is in %s and again in %s; keep one", name,
                         known->file->path, source.file->path);
    *known = source;
    strlist_add(&sources->names, name);
    return true;
}

static bool add_sections(struct group_sources *sources, const struct group_file *file,
                         struct error *err)
{
    bool ok = true;
    for (size_t i = 0; ok && i < ini_sections(file->ini)->count; i++) {
        const char *section = ini_sections(file->ini)->items[i];
        struct strlist names = {0};
        if (strcmp(section, MAIN) != 0)
            strlist_split(&names, section, ", ");
        for (size_t k = 0; ok && k < names.count; k++)
            ok = add_source(sources, names.items[k],
                            (struct group_source){file, section, NULL, k > 0}, err);
        strlist_free(&names);
    }
    return ok;
}

static bool read_settings(struct group_sources *sources, struct error *err)
{
    const struct ini *ini = sources->main->ini;
    bool ok = true;
    for (size_t i = 0; ok && i < sources->paths.count; i++)
        ok = ini_read(sources->main->ini, sources->paths.items[i], err);
    const char *folders = ini_get(ini, MAIN, "groupsdir");
    struct strlist paths = {0};
    find_files(sources, folders ? folders : ini_get(ini, MAIN, "confdir"), ".conf", &paths);
    for (size_t i = 0; ok && i < paths.count; i++) {
        struct group_file *file = add_file(sources, paths.items[i]);
        ok = ini_read(file->ini, file->path, err) && add_sections(sources, file, err);
    }
    strlist_free(&paths);
    return ok && add_sections(sources, sources->main, err);
}

struct group_sources *group_sources_open(const struct strlist *paths,
                                         struct command_outputs *outputs)
{
    struct group_sources *sources = alloc_zeroed(1, sizeof *sources);
    sources->outputs = command_outputs_hold(outputs);
    sources->by_name = table_new();
    const char *last = "groups.conf";
    for (size_t i = 0; i < paths->count; i++)
        if (access(paths->items[i], R_OK) == 0)
            last = strlist_keep(&sources->paths, paths->items[i]);
    sources->main = add_file(sources, last);
    struct error err;
    if (!read_settings(sources, &err))
        sources->fault = alloc_text(err.text);
    return sources;
}

void group_sources_free(struct group_sources *sources)
{
    if (!sources)
        return;
    while (sources->files) {
        struct group_file *file = sources->files;
        sources->files = file->next;
        free(file->path);
        free(file->folder);
        ini_free(file->ini);
        yaml_file_close(file->yaml);
        free(file);
    }
    command_outputs_release(sources->outputs);
    strlist_free(&sources->paths);
    table_free(sources->by_name, free);
    strlist_free(&sources->names);
    free(sources->fault);
    free(sources);
}

bool group_sources_check(const struct group_sources *sources, struct error *err)
{
    return !sources->fault || error_set(err, "%s", sources->fault);
}

bool group_sources_read_files(struct group_sources *sources, struct error *err)
{
    struct strlist paths = {0};
    find_files(sources, ini_get(sources->main->ini, MAIN, "autodir"), ".yaml", &paths);
    bool ok = true;
    for (size_t i = 0; ok && i < paths.count; i++) {
        struct group_file *file = add_file(sources, paths.items[i]);
        file->yaml = yaml_file_open(file->path, YAML_LIMIT, err);
        const struct yaml_item *root = file->yaml ? yaml_file_root(file->yaml) : NULL;
        ok = root && yaml_item_expect(root, YAML_MAP, "the file", err);
        for (size_t k = 0; ok && k < root->count; k++)
            ok = yaml_item_expect(root->items[k], YAML_MAP, "a source", err) &&
                 add_source(sources, root->keys[k]->text,
                            (struct group_source){.file = file, .groups = root->items[k]}, err);
    }
    strlist_free(&paths);
    return ok;
}

static struct group_source *find(const struct group_sources *sources, const char *name)
{
    struct group_source *source = table_get(sources->by_name, name, strlen(name));
    return source && source->file ? source : NULL;
}

static const char *command_of(const struct group_source *source, const char *request)
{
    const char *command =
        source && source->section ? ini_get(source->file->ini, source->section, request) : NULL;
    return command && *command ? command : NULL;
}

void group_sources_drop_stock_local(struct group_sources *sources)
{
    static const char *const stock[] = {"*sed -n 's/^$GROUP:*/groups",
                                        "*sed -n 's/^$GROUP:*/local.cfg",
                                        "*/local.cfg; sed -n 's/^$GROUP:*", NULL};
    struct group_source *local = find(sources, "local");
    if (!command_of(local, "map") || !text_matches_any(command_of(local, "map"), stock))
        return;
    local->file = NULL;
    struct strlist names = sources->names;
    sources->names = (struct strlist){0};
    for (size_t i = 0; i < names.count; i++)
        if (find(sources, names.items[i]))
            strlist_add(&sources->names, names.items[i]);
    strlist_free(&names);
}

const struct strlist *group_sources_names(const struct group_sources *sources)
{
    return &sources->names;
}

bool group_sources_has(const struct group_sources *sources, const char *source)
{
    return find(sources, source) != NULL;
}

bool group_sources_is_alias(const struct group_sources *sources, const char *source)
{
    return find(sources, source) && find(sources, source)->is_alias;
}

const char *group_sources_default(const struct group_sources *sources)
{
    const char *name = ini_get(sources->main->ini, MAIN, "default");
    return name && *name ? name : NULL;
}

bool group_sources_can(const struct group_sources *sources, const char *source, const char *request)
{
    const struct group_source *found = find(sources, source);
    if (!found || !found->groups)
        return command_of(found, request) != NULL;
    return strcmp(request, "list") == 0 ||
           (strcmp(request, "all") == 0 && yaml_item_get(found->groups, "all"));
}

/*
 * A command has the name anywhere in its text: in quotes, in a program for sed, or in a line for a
 * second shell. No quoting is right for all of these, so only names that need none are let in.
 */
static bool check_harmless(const char *name, struct error *err)
{
    bool ok = *name && *name != '-';
    for (const char *at = name; ok && *at; at++)
        ok = *at & 0x80 || strchr(NAME_LETTERS HARMLESS_MARKS, *at);
    return ok || error_set(err,
                           "'%.200s' is not passed to a command; a name may have letters, digits "
                           "and any of _%s, and not start with -",
                           name, HARMLESS_MARKS);
}

static bool check_trusted(const struct group_sources *sources, const struct group_source *source,
                          struct error *err)
{
    bool ok = trust_check_path(source->file->path, err);
    for (size_t i = 0; ok && i < sources->paths.count; i++)
        ok = trust_check_path(sources->paths.items[i], err);
    return ok || error_wrap(err, "the commands of %s are not run", source->file->path);
}

/* `variable` is GROUP or NODE, or NULL. */
static bool ask(const struct group_sources *sources, const char *name, const char *request,
                const char *variable, const char *value, struct strlist *words, struct error *err)
{
    const struct group_source *source = find(sources, name);
    if (!group_sources_check(sources, err))
        return false;
    if (!source)
        return error_set(err, "unknown source of groups '%s'", name);
    if (!command_of(source, request))
        return error_set(err, "the source '%s' of %s has no '%s' command", name, source->file->path,
                         request);
    if ((variable && !check_harmless(value, err)) || !check_trusted(sources, source, err))
        return false;
    const char *folder = source->file->folder;
    char *command =
        fill_in(command_of(source, request),
                (const char *[]){"CFGDIR", folder, "SOURCE", name, variable, value, NULL});
    char *line = command_line_in_directory(command, folder);
    const struct buffer *output = command_shell_output(sources->outputs, line, err);
    struct lines *lines =
        output ? lines_from("its command's output", buffer_text(output), output->size, err) : NULL;
    bool ok = lines != NULL;
    for (char *text; ok && (text = lines_next(lines));) {
        ok = nonsense_check(text, strcmp(request, "list") == 0 ? NONSENSE_GROUPS : NONSENSE_NODES,
                            err) ||
             error_wrap(err, "`%.200s`", command);
        strlist_split(words, text, TEXT_BLANKS);
    }
    lines_free(lines);
    free(line);
    free(command);
    return ok;
}

/* An unknown group is empty, as it is to ClusterShell. */
static bool add_written(const struct yaml_item *item, struct strlist *words, struct error *err)
{
    if (item && item->kind == YAML_TEXT)
        strlist_split(words, item->text, TEXT_BLANKS "\n");
    bool ok = !item || item->kind != YAML_MAP || yaml_item_expect(item, YAML_LIST, "a group", err);
    for (size_t i = 0; ok && item && i < item->count; i++)
        ok = add_written(item->items[i], words, err);
    return ok;
}

static bool map_each(const struct group_sources *sources, const char *source, struct strlist *words,
                     struct error *err)
{
    if (find(sources, source) && !group_sources_can(sources, source, "list"))
        return error_set(err, "the source '%s' has neither an 'all' nor a 'list' command", source);
    struct strlist groups = {0};
    bool ok = group_sources_list(sources, source, &groups, err);
    for (size_t i = 0; ok && i < groups.count; i++)
        ok = strcmp(groups.items[i], "*") == 0
                 ? error_set(err, "the source '%s' lists '*' as a group", source)
                 : group_sources_map(sources, source, groups.items[i], words, err);
    strlist_free(&groups);
    return ok;
}

bool group_sources_map(const struct group_sources *sources, const char *source, const char *group,
                       struct strlist *words, struct error *err)
{
    const struct group_source *found = find(sources, source);
    bool wants_all = strcmp(group, "*") == 0;
    if (wants_all && !group_sources_can(sources, source, "all"))
        return map_each(sources, source, words, err);
    if (found && found->groups)
        return add_written(yaml_item_get(found->groups, wants_all ? "all" : group), words, err);
    return ask(sources, source, wants_all ? "all" : "map", wants_all ? NULL : "GROUP", group, words,
               err);
}

/* A list may have ranges, and repeats, as that of the users who run jobs does. */
static bool add_names(const struct strlist *listed, struct strlist *names, struct error *err)
{
    struct table *seen = table_new();
    uint64_t total = 0;
    bool ok = true;
    for (size_t i = 0; ok && i < listed->count; i++) {
        struct brackets *brackets = brackets_parse(listed->items[i], strlen(listed->items[i]), err);
        total += brackets ? brackets_count(brackets) : 0;
        ok = brackets && (total <= LIST_LIMIT ||
                          error_set(err, "the list is past the limit of %d groups", LIST_LIMIT));
        for (const char *name; ok && (name = brackets_next(brackets));)
            if (table_add(seen, name, strlen(name)))
                strlist_add(names, name);
        brackets_free(brackets);
    }
    table_free(seen, NULL);
    return ok;
}

bool group_sources_list(const struct group_sources *sources, const char *source,
                        struct strlist *words, struct error *err)
{
    const struct group_source *found = find(sources, source);
    const struct yaml_item *groups = found ? found->groups : NULL;
    struct strlist listed = {0};
    for (size_t i = 0; groups && i < groups->count; i++)
        strlist_add(&listed, groups->keys[i]->text);
    bool ok = (groups || ask(sources, source, "list", NULL, NULL, &listed, err)) &&
              add_names(&listed, words, err);
    strlist_free(&listed);
    return ok;
}

bool group_sources_reverse(const struct group_sources *sources, const char *source,
                           const char *node, struct strlist *words, struct error *err)
{
    return ask(sources, source, "reverse", "NODE", node, words, err);
}
