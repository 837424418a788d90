#include "clusrun/run/last_run.h"

#include "clusrun/cli/values.h"
#include "clusrun/cli/verb.h"
#include "clusrun/config/config.h"
#include "clusrun/record/history.h"
#include "clusrun/record/past_run.h"
#include "clusrun/run/settings.h"
#include "clusrun/transport/transport.h"
#include "common/alloc.h"
#include "common/buffer.h"
#include "common/table.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define PREFIX "last:"

#define MAY_DIFFER                                                                                 \
    "so its names may mean other nodes; give the same, or take the names from 'clusrun nodes'"

/* These options can make the same name lead to another machine. */
static const enum option_id routing[] = {OPTION_CLUSTER, OPTION_JUMP, OPTION_SSH_CONFIG,
                                         OPTION_SSH_OPTION, OPTION_TRANSPORT};

static bool affects_route(enum option_id id, const char *value)
{
    static const char *const keywords[] = {"hostname", "port", "proxy", "canonical"};
    for (size_t i = 0; id == OPTION_SSH_OPTION && i < COUNT_OF(keywords); i++)
        if (strncasecmp(value, keywords[i], strlen(keywords[i])) == 0)
            return true;
    return id == OPTION_TRANSPORT ? transport_traits(value).is_local : id != OPTION_SSH_OPTION;
}

static void add_route(struct buffer *route, enum option_id id, const char *value, const char *cwd)
{
    struct error ignored;
    if (!value || !affects_route(id, value))
        return;
    char *anchored = cwd ? value_anchor(id, value, cwd, &ignored) : NULL;
    char *real = id == OPTION_SSH_CONFIG ? realpath(anchored ? anchored : value, NULL) : NULL;
    buffer_format(route, " %s", real ? real : value);
    free(real);
    free(anchored);
}

static bool check_same_route(const struct invocation *call, const struct past_run *run,
                             enum option_id id, struct error *err)
{
    const struct manifest *last = past_run_manifest(run);
    const char *name = option_spec(id)->name;
    struct buffer then = {0};
    struct buffer now = {0};
    for (size_t i = 0; i < last->setting_count; i++)
        if (strcmp(last->settings[i].name, name) == 0)
            add_route(&then, id, last->settings[i].value, past_run_origin(run)->cwd);
    const struct strlist *values = options_list(call->options, id);
    for (size_t i = 0; i < values->count; i++)
        add_route(&now, id, values->items[i], NULL);

    bool same = strcasecmp(buffer_text(&then), buffer_text(&now)) == 0 ||
                error_set(err, "the last run had %s--%s%s, " MAY_DIFFER, then.size ? "" : "no ",
                          name, buffer_text(then.size ? &then : &now));
    buffer_free(&then);
    buffer_free(&now);
    return same;
}

static bool add_nodes(const struct invocation *call, const struct past_run *run, bool wants_ok,
                      struct strlist *out, struct error *err)
{
    const struct manifest *last = past_run_manifest(run);
    if (past_run_in_progress(run))
        return error_set(err, "the last run, %s, has not ended yet", last->run_id);
    for (size_t i = 0; call->verb->option_sets != FOR_NODES && i < COUNT_OF(routing); i++)
        if (!check_same_route(call, run, routing[i], err))
            return false;
    for (size_t rank = 0; rank < last->node_count; rank++)
        if ((tally_result(past_run_tally(run), rank)->state == STATE_OK) == wants_ok)
            strlist_add(out, last->nodes[rank].name);
    return true;
}

enum lookup last_run_group(void *context, const char *name, struct strlist *out, struct error *err)
{
    if (strncasecmp(name, PREFIX, strlen(PREFIX)) != 0)
        return LOOKUP_UNKNOWN;
    bool wants_ok = strcasecmp(name, PREFIX "ok") == 0;
    if (!wants_ok && strcasecmp(name, PREFIX "failed") != 0) {
        error_set(err, "there is no @%s, only @last:ok and @last:failed", name);
        return LOOKUP_FAILED;
    }

    struct past_run *run = past_run_open(NULL, err);
    bool ok = run && add_nodes(context, run, wants_ok, out, err);
    past_run_free(run);
    if (!ok)
        error_wrap(err, "@%s", name);
    return ok ? LOOKUP_FOUND : LOOKUP_FAILED;
}

static bool are_equal(const char *one, const char *other)
{
    return strcasecmp(one ? one : "", other ? other : "") == 0;
}

static bool check_same_targets(const struct manifest *last, struct selection *selection,
                               bool same_network, struct error *err)
{
    struct table *recorded = table_new();
    for (size_t rank = 0; rank < last->node_count; rank++)
        *table_slot(recorded, last->nodes[rank].name, strlen(last->nodes[rank].name)) =
            (void *)&last->nodes[rank];
    bool same = true;
    for (size_t i = 0; same && i < selection_count(selection); i++) {
        const struct node *now = &selection_nodes(selection)[i];
        const struct node *then = table_get(recorded, now->name, strlen(now->name));
        same = !then ||
               (then->port == now->port &&
                are_equal(node_attribute(then, "addr"), node_attribute(now, "addr")) &&
                (!same_network || are_equal(then->address, now->address))) ||
               error_set(
                   err,
                   "the last run had an inventory with another address or port for %s, " MAY_DIFFER,
                   now->name);
    }
    table_free(recorded, NULL);
    return same;
}

bool last_run_check(const struct invocation *call, const struct selection_request *request,
                    struct selection *selection, struct error *err)
{
    bool was_named = false;
    for (size_t i = 0; i < request->selector_count; i++)
        was_named |= request->selectors[i].text && strcasestr(request->selectors[i].text, PREFIX);
    struct error none;
    struct past_run *run =
        was_named && call->verb->option_sets != FOR_NODES ? past_run_open(NULL, &none) : NULL;
    bool ok =
        !run || check_same_targets(past_run_manifest(run), selection,
                                   are_equal(settings_find(past_run_manifest(run), OPTION_NETWORK),
                                             request->network),
                                   err);
    past_run_free(run);
    return ok;
}

static bool names_last_run(const char *text)
{
    return text && strcasestr(text, PREFIX);
}

static bool default_names_last_run(const struct invocation *call)
{
    static const enum option_id selectors[] = {OPTION_ALL, OPTION_GROUP, OPTION_NODES,
                                               OPTION_HOSTFILE};
    for (size_t i = 0; i < COUNT_OF(selectors); i++)
        if (options_has(call->options, selectors[i]))
            return false;
    const struct profile *template = config_template(call->config);
    return (template && names_last_run(template->nodes)) ||
           names_last_run(getenv("CLUSRUN_NODES")) ||
           names_last_run(config_default_nodes(call->config));
}

char *last_run_used(const struct invocation *call)
{
    static const enum option_id ids[] = {OPTION_NODES, OPTION_GROUP, OPTION_EXCLUDE,
                                         OPTION_EXCLUDE_GROUP};
    const struct options *options = call->options;
    bool was_named = default_names_last_run(call);
    for (size_t i = 0; i < COUNT_OF(ids); i++) {
        const struct strlist *values = options_list(options, ids[i]);
        for (size_t k = 0; k < values->count && !options_is_restored(options, ids[i]); k++)
            was_named |= names_last_run(values->items[k]);
    }
    return was_named ? history_last(&(struct error){0}) : NULL;
}
