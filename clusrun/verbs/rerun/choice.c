#include "clusrun/verbs/rerun/choice.h"

#include "clusrun/config/config.h"
#include "clusrun/run/limits.h"
#include "clusrun/run/settings.h"
#include "common/alloc.h"

#include <stdlib.h>
#include <strings.h>

static const enum option_id selectors[] = {OPTION_ALL, OPTION_GROUP, OPTION_NODES, OPTION_HOSTFILE};
static const enum option_id filters[] = {OPTION_EXCLUDE, OPTION_EXCLUDE_GROUP, OPTION_WHERE,
                                         OPTION_STATE,   OPTION_READY,         OPTION_PICK};

static bool has_any(const struct options *options, const enum option_id *ids, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (options_has(options, ids[i]))
            return true;
    return false;
}

static void drop_recorded(struct options *options, enum option_id id)
{
    if (!options_has(options, id))
        options_switch_off(options, id);
}

/* Switches off each recorded option that conflicts with a typed one. Call it before restoring them.
 */
static void drop_replaced(const struct invocation *call, bool selects)
{
    struct options *options = call->options;
    static const enum option_id inputs[] = {OPTION_STDIN, OPTION_REMOTE_STDIN, OPTION_NO_STDIN};
    bool gives_input = has_any(options, inputs, COUNT_OF(inputs));
    for (size_t i = 0; gives_input && i < COUNT_OF(inputs); i++)
        drop_recorded(options, inputs[i]);
    for (size_t i = 0; selects && i < COUNT_OF(selectors); i++)
        drop_recorded(options, selectors[i]);
    if (selects)
        drop_recorded(options, OPTION_PICK);
    if (options_is_switched_off(options, OPTION_EVERY))
        drop_recorded(options, OPTION_ROUNDS);
    if (call->after_dashes || options_has(options, OPTION_RUNBOOK))
        drop_recorded(options, OPTION_SCRIPT);
    if (call->after_dashes || options_has(options, OPTION_SCRIPT))
        drop_recorded(options, OPTION_RUNBOOK);
}

/* The recorded jump host, user and inventory would lead to nodes of the same name elsewhere. */
static bool check_cluster(const struct options *options, const struct manifest *manifest,
                          struct error *err)
{
    const char *now = options_text(options, OPTION_CLUSTER);
    const char *then = settings_find(manifest, OPTION_CLUSTER);
    return !now || (then && strcasecmp(now, then) == 0) ||
           error_set(err, "run %s was not on the cluster %s; start a new run there",
                     manifest->run_id, now);
}

static struct config *load_config(const struct options *typed, const struct past_run *run,
                                  struct error *err)
{
    static const enum option_id sources[] = {OPTION_CONFIG, OPTION_CLUSTER, OPTION_TEMPLATE};
    struct options *named = options_new();
    for (size_t i = 0; i < COUNT_OF(sources); i++)
        options_copy(named, typed, sources[i]);
    struct config *config =
        settings_restore(past_run_manifest(run), past_run_origin(run)->cwd, named, err)
            ? config_load(named, err)
            : NULL;
    options_free(named);
    return config;
}

/* `fresh` has the filters that the recorded nodes have not been through. */
static bool narrow_recorded(const struct invocation *call, struct invocation fresh,
                            const struct manifest *manifest, struct rerun_choice *choice,
                            struct error *err)
{
    bool readdresses = options_is_typed(call->options, OPTION_INVENTORY) ||
                       options_is_typed(call->options, OPTION_NETWORK);
    /* To read the inventory unasked could change an address that a host file gave. */
    if (!readdresses && options_is_typed(call->options, OPTION_ATTRIBUTE))
        return error_set(err, "the recorded nodes keep their attributes; with --attribute, give -I "
                              "or select the nodes again");
    choice->nodes = manifest->nodes;
    choice->node_count = manifest->node_count;
    if (!readdresses && !has_any(fresh.options, filters, COUNT_OF(filters)))
        return true;

    select_share_inventory(&fresh, call);
    options_copy(fresh.options, call->options, OPTION_ALLOW_EMPTY);
    static const enum option_id describing[] = {OPTION_NETWORK, OPTION_ATTRIBUTE, OPTION_MAX_PER,
                                                OPTION_BATCH_BY};
    for (size_t i = 0; readdresses && i < COUNT_OF(describing); i++)
        options_copy(fresh.options, call->options, describing[i]);
    choice->selection = limits_select_again(&fresh, manifest, err);
    if (!choice->selection)
        return false;

    choice->nodes = choice->kept = alloc_zeroed(manifest->node_count, sizeof *choice->kept);
    choice->node_count = 0;
    for (size_t rank = 0; rank < manifest->node_count; rank++)
        if (nodeset_has(selection_names(choice->selection), manifest->nodes[rank].name))
            choice->kept[choice->node_count++] = manifest->nodes[rank];
    if (readdresses) {
        choice->nodes = selection_nodes(choice->selection);
        choice->node_count = selection_count(choice->selection);
    }
    return true;
}

static bool select_anew(const struct invocation *call, struct config *config,
                        struct rerun_choice *choice, struct error *err)
{
    struct invocation configured = *call;
    configured.config = config;
    choice->selection = select_nodes(&configured, UNSELECTED_ASKS, err);
    if (!choice->selection)
        return false;
    choice->nodes = selection_nodes(choice->selection);
    choice->node_count = selection_count(choice->selection);
    return true;
}

bool rerun_choose(const struct invocation *call, const struct past_run *run,
                  const struct verb *verb, struct rerun_choice *choice, struct error *err)
{
    struct options *options = call->options;
    const struct manifest *manifest = past_run_manifest(run);
    bool selects = has_any(options, selectors, COUNT_OF(selectors));
    *choice = (struct rerun_choice){0};
    struct config *config = load_config(options, run, err);
    if (!config)
        return false;

    drop_replaced(call, selects);
    if (options_has(options, OPTION_TEMPLATE))
        options_inherit(options, config_template(config)->defaults, verb->option_sets);
    config_add_exclusions(config, options);
    /* With no config, so that the template's nodes are judged in one place, by the caller. */
    struct invocation fresh = {.verb = call->verb, .options = options_new()};
    for (size_t i = 0; i < COUNT_OF(filters); i++)
        options_copy(fresh.options, options, filters[i]);

    bool ok = check_cluster(options, manifest, err) &&
              settings_restore(manifest, past_run_origin(run)->cwd, options, err) &&
              (!verb->add_defaults || verb->add_defaults(call, err)) &&
              config_note_path(config, options, err) &&
              (selects ? select_anew(call, config, choice, err)
                       : narrow_recorded(call, fresh, manifest, choice, err));
    options_free(fresh.options);
    config_free(config);
    return ok;
}

void rerun_choice_free(struct rerun_choice *choice)
{
    selection_free(choice->selection);
    free(choice->kept);
}
