#include "clusrun/compat/clush_groups.h"

#include "clusrun/compat/clush_fold.h"
#include "common/alloc.h"
#include "common/table.h"
#include "common/text.h"
#include "hostlists/group_sources.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    DEPTH_LIMIT = 100
};

struct clush_groups {
    struct group_flags flags;
    struct group_sources *sources; /* NULL until they are needed */
    const char *default_source;
    struct table *members; /* by SOURCE:GROUP; NULL while that group is being resolved */
    unsigned depth;
};

/* Where a text was found. A group in it that names no source has this one. */
struct group_scope {
    struct clush_groups *groups;
    const char *source; /* NULL for the default */
};

struct clush_groups *clush_groups_new(struct group_flags flags)
{
    struct clush_groups *groups = alloc_zeroed(1, sizeof *groups);
    groups->flags = flags;
    groups->members = table_new();
    return groups;
}

void clush_groups_free(struct clush_groups *groups)
{
    if (!groups)
        return;
    group_sources_free(groups->sources);
    table_free(groups->members, nodeset_free_value);
    free(groups);
}

void clush_config_paths(const char *file, struct strlist *out)
{
    const char *home = text_from_environment("HOME", NULL);
    const char *user = text_from_environment("XDG_CONFIG_HOME", NULL);
    const char *chosen = text_from_environment("CLUSTERSHELL_CFGDIR", NULL);
    strlist_adopt(out, alloc_format("/etc/clustershell/%s", file));
    if (home)
        strlist_adopt(out, alloc_format("%s/.local/etc/clustershell/%s", home, file));
    if (user)
        strlist_adopt(out, alloc_format("%s/clustershell/%s", user, file));
    else if (home)
        strlist_adopt(out, alloc_format("%s/.config/clustershell/%s", home, file));
    if (chosen)
        strlist_adopt(out, alloc_format("%s/%s", chosen, file));
}

static bool read_config(struct clush_groups *groups, struct error *err)
{
    const char *config = groups->flags.config;
    if (groups->sources)
        return true;
    if (config && access(config, R_OK) != 0)
        return error_system(err, errno, "--groupsconf: cannot read %s", config);
    struct strlist paths = {0};
    if (config)
        strlist_add(&paths, config);
    else
        clush_config_paths("groups.conf", &paths);
    struct group_sources *sources = group_sources_open(&paths, NULL);
    strlist_free(&paths);
    if (!group_sources_check(sources, err) || !group_sources_read_files(sources, err)) {
        group_sources_free(sources);
        return false;
    }
    groups->sources = sources;
    groups->default_source =
        groups->flags.source ? groups->flags.source : group_sources_default(sources);
    if (!groups->default_source && group_sources_names(sources)->count)
        groups->default_source = group_sources_names(sources)->items[0];
    return true;
}

/* The name of a source that exists, for `source` or the default; else NULL. */
static const char *find_source(struct clush_groups *groups, const char *source, struct error *err)
{
    if (!read_config(groups, err))
        return NULL;
    const char *name = source && *source ? source : groups->default_source;
    if (!name)
        error_set(err, "no groups.conf names a source of groups");
    else if (!group_sources_has(groups->sources, name))
        error_set(err, "unknown source of groups '%s'; see nodeset --list-sources", name);
    else
        return name;
    return NULL;
}

bool clush_groups_check(struct clush_groups *groups, struct error *err)
{
    if (groups->flags.source)
        return find_source(groups, NULL, err) != NULL;
    return !groups->flags.config || read_config(groups, err);
}

static struct nodeset *parse(struct group_scope place, const char *text, struct error *err);

/* `group` may be `*`, or `@` for the names of all groups. `groups` owns the result. */
static const struct nodeset *resolve(struct group_scope place, const char *group, struct error *err)
{
    struct clush_groups *groups = place.groups;
    place.source = find_source(groups, place.source, err);
    if (!place.source)
        return NULL;
    char *key = alloc_format("%s:%s", place.source, group);
    size_t known = table_count(groups->members);
    struct nodeset *members = *table_slot(groups->members, key, strlen(key));
    struct strlist words = {0};
    if (members) {
        /* It has been resolved before. */
    } else if (table_count(groups->members) == known) {
        error_set(err, "the group @%s contains itself", key);
    } else if (groups->depth >= DEPTH_LIMIT) {
        error_set(err, "@%s: groups are nested more than %d deep", key, DEPTH_LIMIT);
    } else if (strcmp(group, "@") == 0
                   ? group_sources_list(groups->sources, place.source, &words, err)
                   : group_sources_map(groups->sources, place.source, group, &words, err)) {
        char *text = strlist_join(&words, " ");
        groups->depth++;
        members = parse(place, text, err);
        if (!--groups->depth && !members)
            error_wrap(err, "@%s", key);
        *table_slot(groups->members, key, strlen(key)) = members;
        free(text);
    } else {
        error_wrap(err, "@%s", key);
    }
    strlist_free(&words);
    free(key);
    return members;
}

static bool add_group(void *context, const char *name, struct nodeset *out, struct error *err)
{
    struct group_scope place = *(const struct group_scope *)context;
    char *copy = alloc_text(name);
    const char *group = *name == '@' ? "@" : text_cut(copy, ':');
    if (group)
        place.source = copy + (*name == '@');
    const struct nodeset *members = resolve(place, group ? group : name, err);
    if (members)
        nodeset_unite(out, members);
    free(copy);
    return members != NULL;
}

static bool add_matches(void *context, const char *pattern, struct nodeset *out, struct error *err)
{
    const struct nodeset *all = resolve(*(const struct group_scope *)context, "*", err);
    char name[NODE_NAME_SIZE];
    for (size_t i = 0; all && i < nodeset_count(all); i++)
        if (fnmatch(pattern, nodeset_name(all, i, name), 0) == 0)
            nodeset_add(out, name);
    return all != NULL;
}

static struct nodeset *parse(struct group_scope place, const char *text, struct error *err)
{
    struct nodeset_scope scope = {.group = add_group, .pattern = add_matches, .context = &place};
    return nodeset_parse(text, &scope, err);
}

bool clush_groups_add(struct clush_groups *groups, const char *text, struct nodeset *out,
                      struct error *err)
{
    struct nodeset *parsed = parse((struct group_scope){groups, NULL}, text, err);
    bool ok = parsed != NULL;
    if (ok)
        nodeset_unite(out, parsed);
    nodeset_free(parsed);
    return ok && (nodeset_count(out) <= NODESET_LIMIT ||
                  error_set(err, "the node set is past the limit of ten million nodes"));
}

bool clush_groups_add_lines(struct clush_groups *groups, struct lines *lines, struct nodeset *out,
                            struct error *err)
{
    bool ok = lines != NULL;
    for (char *line; ok && (line = lines_next(lines));) {
        struct strlist words = {0};
        text_cut(line, '#');
        strlist_split(&words, line, TEXT_BLANKS);
        for (size_t i = 0; ok && i < words.count; i++)
            ok = clush_groups_add(groups, words.items[i], out, err) || lines_blame(lines, err);
        strlist_free(&words);
    }
    lines_free(lines);
    return ok;
}

bool clush_groups_sources(struct clush_groups *groups, struct strlist *out, struct error *err)
{
    if (!read_config(groups, err))
        return false;
    const struct strlist *names = group_sources_names(groups->sources);
    if (names->count && !strlist_keep(out, find_source(groups, NULL, err)))
        return false;
    for (size_t i = 0; i < names->count; i++)
        strlist_add_once(out, names->items[i]);
    return true;
}

bool clush_groups_can_list(const struct clush_groups *groups, const char *source)
{
    return group_sources_can(groups->sources, source, "list");
}

static bool ask_each_node(const struct clush_groups *groups, const char *source,
                          const struct nodeset *nodes, struct strlist *names, struct error *err)
{
    bool ok = true;
    char name[NODE_NAME_SIZE];
    for (size_t i = 0; ok && i < nodeset_count(nodes); i++)
        ok = group_sources_reverse(groups->sources, source, nodeset_name(nodes, i, name), names,
                                   err);
    return ok;
}

static bool shows_source(const struct clush_groups *groups, const char *source)
{
    return (source || groups->flags.source) && !groups->flags.hides_source;
}

bool clush_groups_list(struct clush_groups *groups, const char *source, const struct nodeset *nodes,
                       struct strlist *out, struct error *err)
{
    const char *found = find_source(groups, source, err);
    struct strlist names = {0};
    bool ok = found != NULL;
    if (ok && (!nodes || clush_groups_can_list(groups, found)))
        ok = group_sources_list(groups->sources, found, &names, err);
    else if (ok && group_sources_can(groups->sources, found, "reverse"))
        ok = ask_each_node(groups, found, nodes, &names, err);
    clush_sort_names(&names);
    for (size_t i = 0; ok && i < names.count; i++)
        strlist_adopt(out, shows_source(groups, source)
                               ? alloc_format("@%s:%s", found, names.items[i])
                               : alloc_format("@%s", names.items[i]));
    strlist_free(&names);
    return ok;
}

const struct nodeset *clush_groups_members(struct clush_groups *groups, const char *source,
                                           const char *shown, struct error *err)
{
    const char *group = shows_source(groups, source) ? strchr(shown, ':') + 1 : shown + 1;
    return resolve((struct group_scope){groups, source}, group, err);
}

struct listed_group {
    const char *name;
    const struct nodeset *members;
};

static int larger_first(const void *one, const void *other)
{
    const struct listed_group *left = one;
    const struct listed_group *right = other;
    if (nodeset_count(left->members) != nodeset_count(right->members))
        return nodeset_count(left->members) > nodeset_count(right->members) ? -1 : 1;
    return strcmp(left->name, right->name);
}

static char *fold_with_groups(const struct nodeset *set, struct listed_group *listed, size_t count)
{
    qsort(listed, count, sizeof *listed, larger_first);
    struct nodeset *rest = nodeset_copy(set);
    struct strlist whole = {0};
    for (size_t i = 0; i < count; i++)
        if (nodeset_count(listed[i].members) && nodeset_covers(rest, listed[i].members)) {
            strlist_add(&whole, listed[i].name);
            nodeset_subtract(rest, listed[i].members);
        }
    char *names = clush_fold_names((const char *const *)whole.items, whole.count);
    char *nodes = clush_fold(rest);
    char *text = alloc_format("%s%s%s", names, *names && *nodes ? "," : "", nodes);
    free(nodes);
    free(names);
    strlist_free(&whole);
    nodeset_free(rest);
    return text;
}

char *clush_groups_regroup(struct clush_groups *groups, const struct nodeset *set,
                           struct error *err)
{
    struct strlist names = {0};
    bool ok = clush_groups_list(groups, NULL, set, &names, err);
    struct listed_group *listed = alloc_zeroed(names.count + 1, sizeof *listed);
    for (size_t i = 0; ok && i < names.count; i++) {
        listed[i].name = names.items[i];
        listed[i].members = clush_groups_members(groups, NULL, names.items[i], err);
        ok = listed[i].members != NULL;
    }
    char *text = ok ? fold_with_groups(set, listed, names.count) : NULL;
    free(listed);
    strlist_free(&names);
    return text;
}
