#include "clusrun/run/run_groups.h"

#include "clusrun/cli/values.h"
#include "clusrun/config/config.h"
#include "clusrun/record/bookmarks.h"
#include "clusrun/record/past_run.h"
#include "clusrun/record/run_name.h"
#include "clusrun/run/settings.h"
#include "clusrun/run/which.h"
#include "clusrun/transport/transport.h"
#include "common/alloc.h"
#include "common/buffer.h"
#include "common/notice.h"
#include "common/table.h"
#include "common/text.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define LAST_PREFIX LAST_RUN ":"
#define RUN_PREFIX "run:"

#define MAY_DIFFER                                                                                 \
    "so its names may mean other nodes; give the same, or take the names from 'clusrun nodes'"

struct run_groups {
    const struct invocation *call;
    const char *resumed_id;
    struct table *runs; /* each a past_run, by the reference that led to it */
};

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
                             const char *label, enum option_id id, struct error *err)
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
                error_set(err, "%s had %s--%s%s, " MAY_DIFFER, label, then.size ? "" : "no ", name,
                          buffer_text(then.size ? &then : &now));
    buffer_free(&then);
    buffer_free(&now);
    return same;
}

struct run_groups *run_groups_new(const struct invocation *call, const char *resumed_id)
{
    struct run_groups *groups = alloc_zeroed(1, sizeof *groups);
    *groups = (struct run_groups){call, resumed_id, table_new()};
    return groups;
}

static void free_run(void *run)
{
    past_run_free(run);
}

void run_groups_free(struct run_groups *groups)
{
    table_free(groups->runs, free_run);
    free(groups);
}

/* What messages call the run. To free(). */
static char *label_of(const char *reference)
{
    return strcmp(reference, LAST_RUN) == 0 ? alloc_text("the last run")
                                            : alloc_format("run %s", reference);
}

static bool only_lists(const struct invocation *call)
{
    return call->verb->option_sets & (FOR_NODES | FOR_HISTORY);
}

static bool is_being_resumed(const struct run_groups *groups, const struct past_run *run)
{
    return groups->resumed_id && strcmp(past_run_manifest(run)->run_id, groups->resumed_id) == 0;
}

/* A check records its nodes only at its end, so after a kill even the sound ones are skipped. */
static bool is_stopped_check(const struct past_run *run)
{
    const char *verb = past_run_manifest(run)->verb;
    const struct tally *tally = past_run_tally(run);
    return verb && strcmp(verb, "check") == 0 &&
           (tally_count(tally, STATE_SKIPPED) || tally_count(tally, STATE_CANCELLED));
}

/* While a controller is at work, `failed` would have the nodes that it is about to start. */
static bool check_ended(const struct run_groups *groups, const struct past_run *run,
                        const char *which, struct error *err)
{
    const char *run_id = past_run_manifest(run)->run_id;
    if (is_being_resumed(groups, run) || strcmp(which, state_name(STATE_RUNNING)) == 0)
        return true;
    if (past_run_in_progress(run))
        return error_set(err, "run %s has not ended yet; `clusrun attach %s` waits for that",
                         run_id, run_id);
    if (strcmp(which, state_name(STATE_FAILED)) == 0 && is_stopped_check(run))
        return error_set(err, "check %s was stopped before it had judged all nodes; check again",
                         run_id);
    if (tally_count(past_run_tally(run), STATE_RUNNING))
        notice("warning: `%s` leaves out the nodes of run %s that are still running; `clusrun "
               "attach %s` collects their results",
               which, run_id, run_id);
    return true;
}

static bool check_usable(const struct run_groups *groups, const struct past_run *run,
                         const char *reference, struct error *err)
{
    if (is_being_resumed(groups, run))
        return true;
    char *label = label_of(reference);
    bool ok = true;
    for (size_t i = 0; ok && !only_lists(groups->call) && i < COUNT_OF(routing); i++)
        ok = check_same_route(groups->call, run, label, routing[i], err);
    free(label);
    return ok;
}

static struct past_run *open_run(struct run_groups *groups, const char *reference,
                                 struct error *err)
{
    struct past_run *run = table_get(groups->runs, reference, strlen(reference));
    if (run)
        return run;
    run = past_run_open_to_select(reference, err);
    if (run && check_usable(groups, run, reference, err))
        return *table_slot(groups->runs, reference, strlen(reference)) = run;
    past_run_free(run);
    return NULL;
}

/* The RUN of a group's name, to free(). It is empty if left out, and NULL for any other group. */
static char *reference_in(const char *name)
{
    if (strncasecmp(name, LAST_PREFIX, strlen(LAST_PREFIX)) == 0)
        return alloc_text(strchr(name + strlen(LAST_PREFIX), ':') ? "" : LAST_RUN);
    if (strncasecmp(name, RUN_PREFIX, strlen(RUN_PREFIX)) != 0)
        return NULL;
    const char *start = name + strlen(RUN_PREFIX);
    const char *end = strrchr(start, ':');
    return alloc_bytes(start, end ? (size_t)(end - start) : 0);
}

enum lookup run_groups_find(void *context, const char *name, struct strlist *out, struct error *err)
{
    char *reference = reference_in(name);
    if (!reference)
        return LOOKUP_UNKNOWN;
    char *which = text_lower(alloc_text(strrchr(name, ':') + 1));
    struct past_run *run = NULL;
    if (!*reference)
        error_set(err, "write @run:RUN:WHICH or @last:WHICH, such as @run:upgrade:failed");
    else if (which_check(which, err))
        run = open_run(context, reference, err);
    bool ok =
        (run && check_ended(context, run, which, err) && which_add_nodes(run, which, out, err)) ||
        error_wrap(err, "@%.200s", name);
    free(which);
    free(reference);
    return ok ? LOOKUP_FOUND : LOOKUP_FAILED;
}

static bool are_equal(const char *one, const char *other)
{
    return strcasecmp(one ? one : "", other ? other : "") == 0;
}

static bool check_same_targets(const struct past_run *run, const char *label,
                               struct selection *selection, const char *network, struct error *err)
{
    const struct manifest *manifest = past_run_manifest(run);
    bool same_network = are_equal(settings_find(manifest, OPTION_NETWORK), network);
    for (size_t i = 0, rank = 0; i < selection_count(selection); i++) {
        const struct node *now = &selection_nodes(selection)[i];
        if (!past_run_find_node(run, now->name, &rank))
            continue;
        const struct node *then = &manifest->nodes[rank];
        if (then->port != now->port ||
            !are_equal(node_attribute(then, "addr"), node_attribute(now, "addr")) ||
            (same_network && !are_equal(then->address, now->address)))
            return error_set(err,
                             "%s had an inventory with another address or port for %s, " MAY_DIFFER,
                             label, now->name);
    }
    return true;
}

bool run_groups_check(const struct run_groups *groups, struct selection *selection,
                      const char *network, struct error *err)
{
    bool ok = true;
    for (size_t i = 0; ok && !only_lists(groups->call) && i < table_count(groups->runs); i++) {
        char *label = label_of(table_key_at(groups->runs, i));
        ok = check_same_targets(table_value_at(groups->runs, i), label, selection, network, err);
        free(label);
    }
    return ok;
}

/* A nodeset_scope's `group`, which notes the RUN in the strlist that is its context. */
static bool note_reference(void *references, const char *name, struct nodeset *out,
                           struct error *err)
{
    (void)out;
    (void)err;
    char *reference = reference_in(name);
    if (reference)
        strlist_add_once(references, reference);
    free(reference);
    return true;
}

/* `text` is a node set or NULL. */
static void add_references(struct strlist *references, const char *text)
{
    struct nodeset_scope scope = {note_reference, note_reference, NULL, references};
    if (text && strchr(text, '@'))
        nodeset_free(nodeset_parse(text, &scope, &(struct error){0}));
}

static void add_default_references(struct strlist *references, const struct invocation *call)
{
    static const enum option_id selectors[] = {OPTION_ALL, OPTION_GROUP, OPTION_NODES,
                                               OPTION_HOSTFILE};
    for (size_t i = 0; i < COUNT_OF(selectors); i++)
        if (options_has(call->options, selectors[i]))
            return;
    const struct profile *template = config_template(call->config);
    add_references(references, template ? template->nodes : NULL);
    add_references(references, getenv("CLUSRUN_NODES"));
    add_references(references, config_default_nodes(call->config));
}

static void add_option_references(struct strlist *references, const struct options *options,
                                  enum option_id id)
{
    const struct strlist *values = options_list(options, id);
    struct strlist names = {0};
    for (size_t i = 0; i < values->count && !options_is_restored(options, id); i++) {
        if (id == OPTION_NODES || id == OPTION_EXCLUDE)
            add_references(references, values->items[i]);
        else
            strlist_split(&names, values->items[i], ", @");
    }
    for (size_t i = 0; i < names.count; i++)
        note_reference(references, names.items[i], NULL, NULL);
    strlist_free(&names);
}

/* The selection has said already which run is the last, so this one is opened by its id. */
static struct past_run *open_again(const char *reference)
{
    struct error ignored;
    char *known = strcmp(reference, LAST_RUN) == 0 ? bookmarks_last(&(bool){false}, &ignored)
                                                   : alloc_text(reference);
    struct past_run *run = known ? past_run_open(known, &ignored) : NULL;
    free(known);
    return run;
}

char *run_groups_source(const struct invocation *call)
{
    static const enum option_id ids[] = {OPTION_NODES, OPTION_GROUP, OPTION_EXCLUDE,
                                         OPTION_EXCLUDE_GROUP};
    struct strlist references = {0};
    add_default_references(&references, call);
    for (size_t i = 0; i < COUNT_OF(ids); i++)
        add_option_references(&references, call->options, ids[i]);
    char *run_id = NULL;
    for (size_t i = 0; i < references.count; i++) {
        struct past_run *run = open_again(references.items[i]);
        if (run && (!run_id || !tally_is_all_ok(past_run_tally(run))))
            alloc_replace(&run_id, alloc_text(past_run_manifest(run)->run_id));
        past_run_free(run);
    }
    strlist_free(&references);
    return run_id;
}
