#include "clusrun/verbs/job/nodes.h"

#include "clusrun/config/config.h"
#include "clusrun/run/select.h"
#include "common/alloc.h"
#include "hostlists/target.h"

#include <stdlib.h>
#include <string.h>

#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"

static bool add_group(void *inventory, const char *name, struct nodeset *out, struct error *err)
{
    const struct nodeset *group = inventory_group(inventory, name, err);
    if (group)
        nodeset_unite(out, group);
    return group != NULL;
}

static bool add_matches(void *inventory, const char *pattern, struct nodeset *out,
                        struct error *err)
{
    if (!inventory_check_whole(inventory, err))
        return error_wrap(err, "the pattern '%s' needs the whole inventory", pattern);
    nodeset_add_matches(out, inventory_nodes(inventory), pattern);
    return true;
}

/* Keeps only the nodes that are in the node set `text`, unless that is NULL. */
static bool narrow(struct job_nodes *found, const char *text, struct error *err)
{
    if (!text)
        return true;
    const struct inventory *inventory = found->offer.inventory;
    const struct nodeset_scope scope = {
        .group = add_group, .pattern = add_matches, .context = (void *)inventory};
    struct nodeset *typed = nodeset_parse(text, &scope, err);
    if (!typed)
        return false;
    struct nodeset *set = nodeset_new();
    for (size_t i = 0; i < nodeset_count(typed); i++) {
        char name[NODE_NAME_SIZE];
        (void)nodeset_name(typed, i, name);
        inventory_respell(inventory, name);
        nodeset_add(set, name);
    }
    size_t kept = 0;
    for (size_t i = 0; i < found->offer.count; i++)
        if (nodeset_has(set, found->nodes[i].name) || nodeset_has(set, found->nodes[i].host))
            found->nodes[kept++] = found->nodes[i];
    found->offer.count = kept;
    nodeset_free(set);
    nodeset_free(typed);
    return kept || error_set(err, "none of the selected nodes is in %.300s", text);
}

static bool has_typed_selector(const struct options *options)
{
    return options_has(options, OPTION_ALL) || options_has(options, OPTION_GROUP) ||
           options_has(options, OPTION_NODES) || options_has(options, OPTION_HOSTFILE);
}

/* A name in the file is one host or group, so it must not hold the syntax of a node set. */
static bool check_plain(const char *name, struct error *err)
{
    return !name[strspn(name, NAME_LETTERS)] ||
           error_set(err, "'%.200s' is not a plain name of letters, digits, '.', '_' and '-'",
                     name);
}

/* A file that names all its hosts needs no selector. */
static bool select_named(const struct jobfile *file, struct selection_request *request,
                         struct error *err)
{
    struct strlist hosts = {0};
    for (size_t i = 0; i < file->demand_count && file->demands[i].host; i++)
        strlist_add(&hosts, file->demands[i].host);
    const struct strlist *named = hosts.count == file->demand_count ? &hosts : &file->candidates;
    bool ok = true;
    for (size_t i = 0; ok && i < named->count; i++)
        ok = check_plain(named->items[i], err);
    char *set = strlist_join(named, ",");
    if (named->count)
        selection_request_add(request, SELECT_NODES, set);
    free(set);
    strlist_free(&hosts);
    return ok;
}

/* The job takes a part of what is selected, so a template narrows that, and refuses nothing. */
static struct selection *select_pool(const struct invocation *call, const struct jobfile *file,
                                     const char *queue_nodes, struct error *err)
{
    struct selection_request request = {0};
    bool ok = (!queue_nodes || has_typed_selector(call->options) ||
               options_set(call->options, OPTION_NODES, queue_nodes, "the job's queue", err)) &&
              select_request(call, &request, err) &&
              (request.selector_count || select_named(file, &request, err));
    request.limit = NULL;
    struct selection *selection = NULL;
    if (ok)
        selection = request.selector_count ? select_resolve(call, &request, err)
                                           : select_nodes(call, UNSELECTED_ASKS, err);
    selection_request_free(&request);
    return selection;
}

static bool find_within(struct job_nodes *found, const struct invocation *call,
                        const struct jobfile *file, const char *group_nodes, struct error *err)
{
    const struct profile *template = config_template(call->config);
    const char *route_nodes = NULL;
    if (template && template->routes.count) {
        const struct route *route = routes_find(&template->routes, jobfile_least_slots(file),
                                                jobfile_most_slots(file), err);
        if (!route)
            return error_wrap(err, "the template %s", template->name);
        route_nodes = route->nodes;
        found->offer.least_slots = route->least;
        found->offer.most_slots = route->most;
    }
    found->selection = select_pool(call, file, route_nodes ? route_nodes : group_nodes, err);
    if (!found->selection)
        return false;
    size_t count = selection_count(found->selection);
    if (!count)
        return true;
    found->nodes = alloc_zeroed(count, sizeof *found->nodes);
    memcpy(found->nodes, selection_nodes(found->selection), count * sizeof *found->nodes);
    found->offer.nodes = found->nodes;
    found->offer.count = count;
    found->offer.inventory = selection_inventory(found->selection);
    if (template && (!narrow(found, template->nodes, err) || !narrow(found, route_nodes, err)))
        return error_wrap(err, "the template %s", template->name);
    return narrow(found, group_nodes, err);
}

bool job_nodes_find(struct job_nodes *found, const struct invocation *call,
                    const struct jobfile *file, const char *group, struct error *err)
{
    *found = (struct job_nodes){0};
    char *group_nodes = group ? alloc_format("@%s", group) : NULL;
    bool ok =
        (!group || check_plain(group, err)) && find_within(found, call, file, group_nodes, err);
    free(group_nodes);
    return ok || (group && error_wrap(err, "the queue %.200s, which is no template", group));
}

void job_nodes_release(struct job_nodes *found)
{
    free(found->nodes);
    selection_free(found->selection);
    *found = (struct job_nodes){0};
}
