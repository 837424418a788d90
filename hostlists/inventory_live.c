/*
 * Groups that are worked out when they are first asked for: those of ClusterShell's commands, those
 * of files that refer to them, and `SOURCE:*`.
 */
#include "common/alloc.h"
#include "common/text.h"
#include "hostlists/group_sources.h"
#include "hostlists/inventory_private.h"

#include <stdlib.h>
#include <strings.h>

/* What to ask a command for. */
struct live_question {
    const struct group_sources *set;
    const char *source;
    const char *group;
};

/* Where a text that refers to groups comes from. */
struct live_place {
    const struct inventory *inventory;
    const char *source; /* or NULL */
};

void inventory_add_commands(struct inventory *inventory, struct group_sources *sources,
                            const char *default_source)
{
    struct live_groups *live = inventory->live;
    APPEND(live->sets, live->set_count, live->set_capacity, sources);
    if (default_source) {
        live->default_set = sources;
        alloc_replace(&live->default_source, alloc_text(default_source));
    }
}

void inventory_allow_usual_commands(struct inventory *inventory)
{
    inventory->live->wants_usual = true;
}

bool inventory_has_default_command(const struct inventory *inventory)
{
    return inventory->live->default_source != NULL;
}

static void add_under(struct strlist *paths, const char *variable, const char *rest)
{
    const char *base = text_from_environment(variable, NULL);
    if (base)
        strlist_adopt(paths, alloc_format("%s%s/groups.conf", base, rest));
}

static void read_usual(const struct inventory *inventory)
{
    struct live_groups *live = inventory->live;
    if (!live->wants_usual)
        return;
    live->wants_usual = false;
    struct strlist paths = {0};
    strlist_add(&paths, "/etc/clustershell/groups.conf");
    add_under(&paths, "HOME", "/.local/etc/clustershell");
    if (text_from_environment("XDG_CONFIG_HOME", NULL))
        add_under(&paths, "XDG_CONFIG_HOME", "/clustershell");
    else
        add_under(&paths, "HOME", "/.config/clustershell");
    add_under(&paths, "CLUSTERSHELL_CFGDIR", "");
    struct group_sources *usual = group_sources_open(&paths, inventory->outputs);
    group_sources_drop_stock_local(usual);
    APPEND(live->sets, live->set_count, live->set_capacity, usual);
    strlist_free(&paths);
}

static bool find_source(const struct live_groups *live, const char *name,
                        struct live_question *question)
{
    size_t length = strcspn(name, ":");
    for (size_t i = 0; i < live->set_count; i++) {
        const struct strlist *names = group_sources_names(live->sets[i]);
        for (size_t k = 0; k < names->count; k++) {
            if (strlen(names->items[k]) != length || strncmp(names->items[k], name, length) != 0)
                continue;
            *question = (struct live_question){live->sets[i], names->items[k], name + length + 1};
            return true;
        }
    }
    return false;
}

/* A bare name is for the default source, unless another inventory has it. `all` is in both. */
static bool find_question(const struct inventory *inventory, const char *name,
                          struct live_question *question)
{
    const struct live_groups *live = inventory->live;
    const struct group *group = inventory_find_group(inventory, name);
    if (strchr(name, ':')) {
        if (!group)
            read_usual(inventory);
        return !group && find_source(live, name, question);
    }
    bool is_all = group && group->index == BUILTIN_ALL;
    bool is_unused = group && group->index < BUILTIN_COUNT && !group->fault && !group->is_live &&
                     !nodeset_count(group->members);
    *question =
        (struct live_question){live->default_set, live->default_source, is_all ? "*" : name};
    return live->default_source && (is_all || is_unused || !inventory_has_group(inventory, name));
}

bool inventory_asks_command(const struct inventory *inventory, const char *name)
{
    return find_question(inventory, name, &(struct live_question){0});
}

/* Adds the groups of files that `SOURCE:*` stands for, where that source has no `all`. */
static void list_written(const struct inventory *inventory, const char *name, struct strlist *names)
{
    if (!text_ends_with(name, ":*") || inventory_find_group(inventory, name))
        return;
    for (size_t i = 0; i < table_count(inventory->groups); i++) {
        const struct group *group = table_value_at(inventory->groups, i);
        if (strncasecmp(group->name, name, strlen(name) - 1) == 0)
            strlist_add(names, group->name);
    }
}

bool inventory_is_live(const struct inventory *inventory, const char *name)
{
    const struct group *group = inventory_find_group(inventory, name);
    struct strlist written = {0};
    list_written(inventory, name, &written);
    bool is_live =
        written.count || (group && group->is_live) || inventory_asks_command(inventory, name);
    strlist_free(&written);
    return is_live;
}

static bool add_group(const struct inventory *inventory, const char *name, struct nodeset *out,
                      struct error *err)
{
    const struct nodeset *members = inventory_group(inventory, name, err);
    if (members)
        nodeset_unite(out, members);
    return members != NULL;
}

/* Within a source, a bare name means that source's group. */
static bool follow_group(void *context, const char *name, struct nodeset *out, struct error *err)
{
    const struct live_place *place = context;
    const struct inventory *inventory = place->inventory;
    char *own =
        place->source && !strchr(name, ':') ? alloc_format("%s:%s", place->source, name) : NULL;
    bool is_own = own && (inventory_has_group(inventory, own) || inventory_is_live(inventory, own));
    bool ok = add_group(inventory, is_own ? own : name, out, err);
    free(own);
    return ok;
}

static bool follow_pattern(void *context, const char *pattern, struct nodeset *out,
                           struct error *err)
{
    const struct inventory *inventory = ((struct live_place *)context)->inventory;
    struct nodeset *found = nodeset_new();
    nodeset_add_matches(found, inventory->nodes, pattern);
    nodeset_unite(out, found);
    bool has_any = nodeset_count(found) > 0;
    nodeset_free(found);
    return inventory_check_whole(inventory, err) &&
           (has_any || error_set(err, "the pattern '%.200s' matches no node", pattern));
}

static bool add_text(struct live_place place, const char *text, struct nodeset *out,
                     struct error *err)
{
    struct nodeset_scope scope = {
        .group = follow_group, .pattern = follow_pattern, .context = &place};
    struct nodeset *nodes = nodeset_parse(text, &scope, err);
    if (!nodes)
        return false;
    nodeset_unite(out, nodes);
    nodeset_free(nodes);
    return true;
}

static bool add_answer(const struct inventory *inventory, struct live_question question,
                       struct nodeset *out, struct error *err)
{
    struct live_place place = {inventory, question.source};
    struct strlist words = {0};
    bool ok = true;
    if (strcmp(question.group, "*") == 0 &&
        group_sources_can(question.set, question.source, "list") &&
        !group_sources_can(question.set, question.source, "all")) {
        /* One by one, so that an operator in one answer does not apply to the others. */
        ok = group_sources_list(question.set, question.source, &words, err);
        for (size_t i = 0; ok && i < words.count; i++) {
            char *name = alloc_format("%s:%s", question.source, words.items[i]);
            ok = add_group(inventory, name, out, err);
            free(name);
        }
    } else {
        ok = group_sources_map(question.set, question.source, question.group, &words, err);
        char *text = strlist_join(&words, " ");
        ok = ok && (add_text(place, text, out, err) || error_wrap(err, "its command's answer"));
        free(text);
    }
    strlist_free(&words);
    return ok;
}

/* The groups of files that are called `SOURCE:name`. */
static void list_namesakes(const struct inventory *inventory, const char *name,
                           struct strlist *names)
{
    for (size_t i = 0; i < table_count(inventory->groups); i++) {
        const struct group *group = table_value_at(inventory->groups, i);
        const char *colon = strchr(group->name, ':');
        if (colon && strcasecmp(colon + 1, name) == 0)
            strlist_add(names, group->name);
    }
}

/*
 * A bare name that the default source lacks is that of a file's source, or else unknown. It must
 * not pass for an empty group, which would leave nothing out under -x.
 */
static bool add_bare(const struct inventory *inventory, struct live_question question,
                     struct nodeset *out, struct error *err)
{
    const char *name = question.group;
    bool can_list = group_sources_can(question.set, question.source, "list");
    struct strlist namesakes = {0};
    struct strlist listed = {0};
    list_namesakes(inventory, name, &namesakes);
    bool lists_first = can_list && namesakes.count; /* as `map` may fail for an unknown name */
    bool ok = lists_first || add_answer(inventory, question, out, err);
    if (ok && can_list && !nodeset_count(out))
        ok = group_sources_list(question.set, question.source, &listed, err);
    if (ok && strlist_has(&listed, name))
        ok = add_answer(inventory, question, out, err);
    else if (ok && namesakes.count == 1 && !nodeset_count(out))
        ok = inventory_check_whole(inventory, err) &&
             add_group(inventory, namesakes.items[0], out, err);
    else if (ok && namesakes.count && !nodeset_count(out))
        ok = error_set(err, "several sources have this group; write @%s or @%s", namesakes.items[0],
                       namesakes.items[1]);
    else if (ok && can_list && !nodeset_count(out))
        ok = error_set(err,
                       "unknown group, which the source '%s' does not list; if it may be empty, "
                       "write @%s:%s",
                       question.source, question.source, name);
    strlist_free(&listed);
    strlist_free(&namesakes);
    return ok;
}

static bool add_written(const struct inventory *inventory, const struct group *group,
                        struct nodeset *out, struct error *err)
{
    const struct nodeset *members = inventory_written_group(inventory, group->name, err);
    if (!members)
        return false;
    nodeset_unite(out, members);
    for (const struct deferred *part = group->first_deferred; part; part = part->next_of_group)
        if (part->is_live &&
            !add_text((struct live_place){inventory, part->qualifier}, part->text, out, err))
            return error_wrap(err, "%s:%u", part->origin.path, part->origin.line);
    bool ok = true;
    for (size_t i = 0; ok && i < group->claimants.count; i++)
        ok = add_group(inventory, group->claimants.items[i], out, err);
    return ok;
}

static bool work_out(const struct inventory *inventory, const char *name, struct nodeset *out,
                     struct error *err)
{
    const struct group *group = inventory_find_group(inventory, name);
    struct live_question question;
    bool asks = find_question(inventory, name, &question);
    struct strlist written = {0};
    if (!asks)
        list_written(inventory, name, &written);
    bool is_bare = asks && !strchr(name, ':') && strcmp(question.group, "*") != 0;
    bool ok = (!group || add_written(inventory, group, out, err)) &&
              (!asks || (is_bare ? add_bare : add_answer)(inventory, question, out, err)) &&
              (!written.count || inventory_check_whole(inventory, err));
    for (size_t i = 0; ok && i < written.count; i++)
        ok = add_group(inventory, written.items[i], out, err);
    strlist_free(&written);
    if (group && group->index == BUILTIN_ALL)
        nodeset_subtract(out, inventory->kept_out);
    return ok && (nodeset_count(out) <= NODESET_LIMIT ||
                  error_set(err, "it is past the limit of ten million nodes"));
}

/* A groups.conf that cannot be read may be why a source is unknown. */
static const struct nodeset *find_written(const struct inventory *inventory, const char *name,
                                          struct error *err)
{
    const struct live_groups *live = inventory->live;
    bool may_be_lost = strchr(name, ':') && !inventory_has_group(inventory, name);
    for (size_t i = 0; may_be_lost && i < live->set_count; i++) {
        if (!group_sources_check(live->sets[i], err)) {
            error_wrap(err, "unknown group '%s'", name);
            return NULL;
        }
    }
    return inventory_written_group(inventory, name, err);
}

static bool check_path(const struct live_groups *live, const char *name, struct error *err)
{
    for (size_t i = 0; i < live->depth; i++)
        if (strcmp(live->path[i], name) == 0)
            return error_set(err, "groups form a cycle back to @%s; take one out of it", name);
    return live->depth < LIVE_DEPTH_LIMIT ||
           error_set(err, "groups are nested deeper than the limit of %d", LIVE_DEPTH_LIMIT);
}

const struct nodeset *inventory_group(const struct inventory *inventory, const char *name,
                                      struct error *err)
{
    struct live_groups *live = inventory->live;
    const struct nodeset *known = table_get(live->known, name, strlen(name));
    if (known)
        return known;
    if (!inventory_is_live(inventory, name))
        return find_written(inventory, name, err);
    if (!check_path(live, name, err))
        return NULL;
    struct nodeset *nodes = nodeset_new();
    live->path[live->depth++] = name;
    bool ok = work_out(inventory, name, nodes, err);
    live->depth--;
    if (ok)
        return *table_slot(live->known, name, strlen(name)) = nodes;
    nodeset_free(nodes);
    error_wrap(err, "@%.200s", name);
    return NULL;
}

void inventory_list_command_sources(const struct inventory *inventory, struct strlist *names)
{
    read_usual(inventory);
    for (size_t i = 0; i < inventory->live->set_count; i++) {
        const struct strlist *sources = group_sources_names(inventory->live->sets[i]);
        for (size_t k = 0; k < sources->count; k++)
            strlist_add_once(names, sources->items[k]);
    }
}

bool inventory_list_groups(const struct inventory *inventory, struct strlist *names,
                           struct error *err)
{
    const struct live_groups *live = inventory->live;
    strlist_add_all(names, &inventory->listed_groups);
    size_t first = names->count;
    /* GPU and CPU are the default source's only if it lists them. */
    for (size_t i = 0; i < inventory->live_names.count; i++)
        if (inventory_find_group(inventory, inventory->live_names.items[i])->is_live)
            strlist_add(names, inventory->live_names.items[i]);
    struct strlist listed = {0};
    bool ok = true;
    if (live->default_source) {
        bool can_list = group_sources_can(live->default_set, live->default_source, "list");
        if (can_list || group_sources_can(live->default_set, live->default_source, "all"))
            strlist_add_once(names, "all");
        ok = group_sources_check(live->default_set, err) &&
             (!can_list ||
              group_sources_list(live->default_set, live->default_source, &listed, err));
    }
    for (size_t i = 0; i < listed.count; i++)
        if (strcmp(listed.items[i], "all") != 0)
            strlist_adopt(names,
                          inventory_asks_command(inventory, listed.items[i])
                              ? alloc_text(listed.items[i])
                              : alloc_format("%s:%s", live->default_source, listed.items[i]));
    strlist_free(&listed);
    for (size_t i = first; ok && i < names->count; i++)
        ok = inventory_group(inventory, names->items[i], err) != NULL;
    return ok;
}
