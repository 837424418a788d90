#include "clusrun/run/limits.h"

#include "clusrun/config/config.h"
#include "clusrun/config/template.h"
#include "clusrun/run/select.h"
#include "common/buffer.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* The wanted nodes, or all that a job file holds, are put in the call's --nodes and selected. */
static struct selection *select_listed(const struct invocation *call,
                                       const struct manifest *manifest, const bool *wanted,
                                       enum unselected unselected, struct error *err)
{
    struct buffer list = {0};
    for (size_t i = 0; i < manifest->held.count; i++)
        buffer_format(&list, "%s%s", i ? "," : "", manifest->held.shares[i].node.name);
    for (size_t rank = 0; rank < manifest->node_count && !manifest->held.count; rank++)
        if (!wanted || wanted[rank])
            buffer_format(&list, "%s%s", list.size ? "," : "", manifest->nodes[rank].name);
    bool ok = options_set(call->options, OPTION_NODES, buffer_text(&list), NULL, err);
    buffer_free(&list);
    return ok ? select_nodes(call, unselected, err) : NULL;
}

struct selection *limits_select_again(const struct invocation *call,
                                      const struct manifest *manifest, struct error *err)
{
    return select_listed(call, manifest, NULL, UNSELECTED_ASKS, err);
}

/* A new selection is limited to the template's nodes as it is made; recorded nodes are not. */
static bool check_nodes(const struct invocation *call, struct config *config,
                        const struct manifest *manifest, const bool *wanted, struct error *err)
{
    if (!config_template(config)->nodes)
        return true;
    struct invocation listing = {
        .verb = verb_find(call->verbs, "nodes"), .options = options_new(), .config = config};
    select_share_inventory(&listing, call);
    struct selection *selection =
        select_listed(&listing, manifest, wanted, UNSELECTED_MEANS_ALL, err);
    bool ok = selection != NULL;
    selection_free(selection);
    options_free(listing.options);
    return ok;
}

bool limits_enforce(const struct invocation *call, const struct manifest *manifest,
                    const bool *wanted, struct error *err)
{
    size_t count = manifest->held.count;
    for (size_t rank = 0; rank < manifest->node_count && !manifest->held.count; rank++)
        count += !wanted || wanted[rank];
    if (call->config || !options_has(call->options, OPTION_TEMPLATE))
        return template_enforce(config_template(call->config), call->options, count, err);
    struct config *config = config_load(call->options, err);
    bool ok = config && check_nodes(call, config, manifest, wanted, err) &&
              template_enforce(config_template(config), call->options, count, err);
    config_free(config);
    return ok;
}

/* A config that has been removed since excludes nothing, so the usual one takes its place. */
static struct config *load_present_config(const struct options *options, struct error *err)
{
    const char *path = options_text(options, OPTION_CONFIG);
    bool is_gone = path && !options_is_typed(options, OPTION_CONFIG) &&
                   lstat(path, &(struct stat){0}) != 0 && errno == ENOENT;
    if (!is_gone)
        return config_load(options, err);
    struct options *none = options_new();
    struct config *config = config_load(none, err);
    options_free(none);
    return config;
}

static bool keep_selected(const struct invocation *call, const struct manifest *manifest,
                          bool *allowed, struct error *err)
{
    struct selection *selection = limits_select_again(call, manifest, err);
    if (!selection)
        return false;
    const struct nodeset *left = selection_names(selection);
    bool ok = true;
    for (size_t i = 0; ok && i < manifest->held.count; i++)
        ok = nodeset_has(left, manifest->held.shares[i].node.name) ||
             error_set(err, "the job holds %s, which is left out; start it anew with 'clusrun job'",
                       manifest->held.shares[i].node.name);
    for (size_t rank = 0; rank < manifest->node_count; rank++)
        allowed[rank] &= nodeset_has(left, manifest->nodes[rank].name);
    selection_free(selection);
    return ok;
}

/* Whether the run applied this exclusion already. One with a group may mean other nodes by now. */
static bool was_applied(const struct options *recorded, const char *exclusion)
{
    return strlist_has(options_list(recorded, OPTION_EXCLUDE), exclusion) &&
           !strchr(exclusion, '@');
}

bool limits_apply_exclusions(const struct invocation *recorded, const struct manifest *manifest,
                             bool *allowed, struct error *err)
{
    const struct options *options = recorded->options;
    struct config *config = load_present_config(options, err);
    if (!config)
        return false;
    /* With no config, so that the template's nodes are judged only by limits_enforce. */
    struct invocation call = {.verb = recorded->verb, .options = options_new()};
    config_add_exclusions(config, call.options);
    /* The inventory may be gone, so it is read only if that can make a difference. */
    bool excludes =
        options_has(call.options, OPTION_EXCLUDE_GROUP) || options_has(call.options, OPTION_WHERE);
    const struct strlist *names = options_list(call.options, OPTION_EXCLUDE);
    for (size_t i = 0; i < names->count; i++)
        excludes |= !was_applied(options, names->items[i]);
    select_share_inventory(&call, recorded);
    bool ok = !excludes || keep_selected(&call, manifest, allowed, err) ||
              error_wrap(err, "with the config's exclusions");
    options_free(call.options);
    config_free(config);
    return ok;
}
