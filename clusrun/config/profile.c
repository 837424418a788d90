#include "clusrun/config/profile.h"

#include "clusrun/config/pair.h"
#include "clusrun/config/template.h"
#include "common/alloc.h"
#include "common/number.h"
#include "common/spelling.h"
#include "common/text.h"
#include "hostlists/nodeset.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define LIMIT_PREFIX "max-"

enum {
    MOST_CHILDREN = 1000
};

static const char *const kind_names[] = {
    [PROFILE_TOP] = "config", [PROFILE_CLUSTER] = "cluster", [PROFILE_TEMPLATE] = "template"};

static struct profile *profile_new(enum profile_kind kind, const char *name)
{
    struct profile *profile = alloc_zeroed(1, sizeof *profile);
    profile->kind = kind;
    profile->name = alloc_text(name);
    profile->defaults = options_new();
    profile->limits = options_new();
    return profile;
}

void profile_free(struct profile *profile)
{
    if (!profile)
        return;
    for (size_t i = 0; i < profile->child_count; i++)
        profile_free(profile->children[i]);
    options_free(profile->limits);
    options_free(profile->defaults);
    routes_release(&profile->routes);
    free(profile->children);
    free(profile->nodes);
    free(profile->name);
    free(profile);
}

const struct profile *profile_find(const struct profile *top, enum profile_kind kind,
                                   const char *name, struct error *err)
{
    for (size_t i = 0; i < top->child_count; i++)
        if (top->children[i]->kind == kind && strcasecmp(top->children[i]->name, name) == 0)
            return top->children[i];

    struct strlist names = {0};
    for (size_t i = 0; i < top->child_count; i++)
        if (top->children[i]->kind == kind)
            strlist_add(&names, top->children[i]->name);
    char *listed = strlist_join(&names, ", ");
    if (names.count)
        error_set(err, "there is no %s '%s', only %s", kind_names[kind], name, listed);
    else
        error_set(err, "there is no %s '%s'; add it under '%ss:', as clusrun-config(5) shows",
                  kind_names[kind], name, kind_names[kind]);
    free(listed);
    strlist_free(&names);
    return NULL;
}

static bool read_nodes(struct profile *profile, const struct pair *pair, struct error *err)
{
    struct strlist sets = {0};
    bool ok = pair_read_texts(pair, &sets, err);
    /* Joined, [a, "b&c"] would be read from left to right, which is not the union it looks like. */
    for (size_t i = 0; ok && sets.count > 1 && i < sets.count; i++)
        if (strpbrk(sets.items[i], "!&^"))
            ok = error_set(err, "write a node set with ! & or ^ as one text, not in a list");
    if (ok)
        profile->nodes = strlist_join(&sets, ",");
    strlist_free(&sets);
    return ok;
}

static bool refuse_typed_only(enum option_id id, enum profile_kind kind, struct error *err)
{
    if (id == OPTION_ALL || id == OPTION_GROUP || id == OPTION_NODES || id == OPTION_HOSTFILE)
        return error_set(err, "this would add nodes to every selection; use '%s' here",
                         kind == PROFILE_TEMPLATE ? "nodes" : "default_nodes");
    if (id == OPTION_QUIET || id == OPTION_GATHER)
        return error_set(err, "write 'format: %s'", id == OPTION_QUIET ? "none" : "gather");
    return error_set(err, "this option is for the command line only");
}

static bool refuse_unknown(const struct pair *pair, struct error *err)
{
    static const char *const others[] = {"default_nodes", "clusters",    "templates", "max_nodes",
                                         "max_fanout",    "max_timeout", "audit"};
    struct spelling spelling = {.typed = pair->name};
    const char *option = option_nearest(pair->name, FOR_RECORDED);
    if (option)
        spelling_offer(&spelling, option);
    for (size_t i = 0; i < COUNT_OF(others); i++)
        spelling_offer(&spelling, others[i]);
    if (spelling.nearest)
        return error_set(err, "unknown key; did you mean '%s'?", spelling.nearest);
    return error_set(err, "unknown key; see clusrun-config(5)");
}

static bool read_limit(struct profile *profile, const struct pair *pair, struct error *err)
{
    enum option_id id = option_by_name(pair->name + strlen(LIMIT_PREFIX), FOR_RUN);
    if (id == OPTION_COUNT)
        return refuse_unknown(pair, err);
    if (profile->kind != PROFILE_TEMPLATE)
        return error_set(err, "only a template has limits");
    if (id == OPTION_NODES)
        return number_parse(pair->value->text, 1, NODESET_LIMIT, &profile->max_nodes, err);
    if (!template_can_limit(id))
        return error_set(err, "--%s cannot be limited", option_spec(id)->name);
    return pair_read_option(profile->limits, id, pair, err);
}

static bool read_pair(void *self, const struct pair *pair, struct error *err)
{
    struct profile *profile = self;
    bool is_template = profile->kind == PROFILE_TEMPLATE;
    if (strcmp(pair->name, is_template ? "nodes" : "default-nodes") == 0)
        return read_nodes(profile, pair, err);
    if (strcmp(pair->name, "default-nodes") == 0)
        return error_set(err, "a template's nodes are given by 'nodes'");
    if (strcmp(pair->name, "routes") == 0)
        return is_template ? routes_read(&profile->routes, pair->value, err)
                           : error_set(err, "only a template has routes");
    if (strcmp(pair->name, "clusters") == 0 || strcmp(pair->name, "templates") == 0 ||
        strcmp(pair->name, "audit") == 0)
        return profile->kind == PROFILE_TOP || error_set(err, "this belongs at the top level");

    enum option_id id = option_by_name(pair->name, FOR_RECORDED | FOR_TUNE);
    if (id == OPTION_COUNT && text_starts_with(pair->name, LIMIT_PREFIX))
        return read_limit(profile, pair, err);
    if (id == OPTION_COUNT)
        return refuse_unknown(pair, err);
    if (option_spec(id)->traits & TRAIT_TYPED_ONLY)
        return refuse_typed_only(id, profile->kind, err);
    if (id == OPTION_CLUSTER && profile->kind == PROFILE_CLUSTER)
        return error_set(err, "a cluster cannot name another");
    return pair_read_option(profile->defaults, id, pair, err);
}

static bool read_map(struct profile *profile, const struct yaml_item *map, const char *directory,
                     struct error *err)
{
    char *what = alloc_format("a %s", kind_names[profile->kind]);
    bool ok = yaml_item_expect(map, YAML_MAP, what, err);
    free(what);
    return ok && pairs_read(map, directory, read_pair, profile, err);
}

static bool read_children(struct profile *top, enum profile_kind kind, const struct yaml_item *key,
                          const struct yaml_item *map, const char *directory, struct error *err)
{
    if (!yaml_item_expect(map, YAML_MAP, key->text, err))
        return false;
    if (map->count > MOST_CHILDREN) {
        error_set(err, "more than the limit of %d %ss", MOST_CHILDREN, kind_names[kind]);
        return yaml_item_blame(key, err);
    }
    for (size_t i = 0; i < map->count; i++) {
        const char *name = map->keys[i]->text;
        if (profile_find(top, kind, name, &(struct error){0})) {
            error_set(err, "the %s '%s' is given twice (case is ignored)", kind_names[kind], name);
            return yaml_item_blame(map->keys[i], err);
        }
        struct profile *child = profile_new(kind, name);
        APPEND(top->children, top->child_count, top->child_capacity, child);
        if (!read_map(child, map->items[i], directory, err))
            return false;
    }
    return true;
}

bool profile_read_audit(const struct yaml_item *root, bool *audits, struct error *err)
{
    for (size_t i = 0; root->kind == YAML_MAP && i < root->count; i++) {
        if (strcasecmp(root->keys[i]->text, "audit") != 0)
            continue;
        *audits = strcasecmp(root->items[i]->text, "syslog") == 0;
        if (!*audits && strcasecmp(root->items[i]->text, "none") != 0) {
            error_set(err, "audit: write syslog or none");
            return yaml_item_blame(root->keys[i], err);
        }
    }
    return true;
}

struct profile *profile_read(const struct yaml_item *root, const char *directory, struct error *err)
{
    struct profile *top = profile_new(PROFILE_TOP, NULL);
    bool ok = !root ||
              (read_map(top, root, directory, err) && profile_read_audit(root, &top->audits, err));
    for (size_t i = 0; ok && root && i < root->count; i++) {
        const struct yaml_item *key = root->keys[i];
        if (strcasecmp(key->text, "clusters") == 0)
            ok = read_children(top, PROFILE_CLUSTER, key, root->items[i], directory, err);
        else if (strcasecmp(key->text, "templates") == 0)
            ok = read_children(top, PROFILE_TEMPLATE, key, root->items[i], directory, err);
    }
    if (ok)
        return top;
    profile_free(top);
    return NULL;
}
