#include "clusrun/run/select.h"

#include "clusrun/cli/values.h"
#include "clusrun/config/config.h"
#include "clusrun/run/from_options.h"
#include "clusrun/run/question.h"
#include "clusrun/run/run_groups.h"
#include "common/alloc.h"
#include "common/notice.h"
#include "common/text.h"
#include "common/trust.h"
#include "hostlists/attribute.h"
#include "hostlists/command.h"
#include "hostlists/facts.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define HOW_TO_SELECT "select some with -w NODES or -g GROUP, or all with -a"
#define NOT_FROM_STDIN "the nodes cannot come from there too; use --hostfile FILE or exec:COMMAND"

static void copy_list(struct strlist *list, const struct options *options, enum option_id id)
{
    const struct strlist *values = options_list(options, id);
    for (size_t i = 0; i < values->count; i++)
        strlist_add(list, values->items[i]);
}

/* As typed, since that is the order in which the nodes start. */
static void add_typed(const struct options *options, struct selection_request *request)
{
    static const struct {
        enum option_id id;
        enum selector_kind kind;
    } selectors[] = {{OPTION_ALL, SELECT_ALL},
                     {OPTION_GROUP, SELECT_GROUP},
                     {OPTION_NODES, SELECT_NODES},
                     {OPTION_HOSTFILE, SELECT_HOSTFILE}};

    size_t taken[COUNT_OF(selectors)] = {0};
    for (size_t at = 0; options_order(options, at) != OPTION_COUNT; at++) {
        for (size_t i = 0; i < COUNT_OF(selectors); i++) {
            if (selectors[i].id != options_order(options, at))
                continue;
            const char *text = options_list(options, selectors[i].id)->items[taken[i]++];
            selection_request_add(request, selectors[i].kind, *text ? text : NULL);
        }
    }
}

static bool add_default(const struct invocation *call, struct selection_request *request,
                        struct error *err)
{
    const struct {
        const char *source;
        const char *text;
        enum selector_kind kind;
    } defaults[] = {
        {"the template", request->limit, SELECT_NODES},
        {"$CLUSRUN_NODES", getenv("CLUSRUN_NODES"), SELECT_NODES},
        {"$WCOLL", getenv("WCOLL"), SELECT_HOSTFILE},
        {"the config's default_nodes", config_default_nodes(call->config), SELECT_NODES},
    };

    for (size_t i = 0; i < COUNT_OF(defaults); i++) {
        const char *text = defaults[i].text;
        if (!text)
            continue;
        /* A search that found no node must not fall through to a wider default. */
        if (!text[strspn(text, " \t\r\n")])
            return error_set(err, "%s is set but empty; unset it, or " HOW_TO_SELECT,
                             defaults[i].source);
        if (request->verbose)
            notice("nodes from %s: %s", defaults[i].source, text);
        selection_request_add(request, defaults[i].kind, text);
        break;
    }
    return true;
}

/* An Ansible inventory's variables are hidden, but one that limits a rollout is no password. */
static void reveal_attributes(struct selection_request *request, const struct options *options,
                              enum option_id id)
{
    const struct strlist *values = options_list(options, id);
    for (size_t i = 0; i < values->count; i++)
        strlist_adopt(&request->revealed,
                      text_lower(alloc_bytes(values->items[i], strcspn(values->items[i], "="))));
}

static bool reveal_named(struct selection_request *request, const struct options *options,
                         struct error *err)
{
    const struct strlist *values = options_list(options, OPTION_ATTRIBUTE);
    size_t first = request->revealed.count;
    for (size_t i = 0; i < values->count; i++)
        strlist_split(&request->revealed, values->items[i], ", ");
    for (size_t i = first; i < request->revealed.count; i++) {
        const char *name = text_lower(request->revealed.items[i]);
        if (!attribute_is_name(name))
            return error_set(err, "--attribute: '%.200s' cannot name an attribute", name);
        if (attribute_is_secret(name))
            return error_set(err,
                             "--attribute: '%s' is named like a secret, so it never leaves "
                             "the inventory",
                             name);
    }
    return true;
}

/* One from the config may be meant for other inventories. */
static void announce_missing_attributes(const struct options *options,
                                        const struct selection_request *request,
                                        const struct selection *selection)
{
    const struct facts *facts = inventory_facts(selection_inventory(selection));
    for (size_t i = 0; options_is_typed(options, OPTION_ATTRIBUTE) && i < request->revealed.count;
         i++)
        if (!facts_mention(facts, request->revealed.items[i]))
            notice("no node has the attribute '%s'", request->revealed.items[i]);
}

static bool names_command(const char *source)
{
    return inventory_source_command(source) ||
           (text_matches_any(source, (const char *[]){"ansible:*", NULL}) &&
            command_is_program(value_path(OPTION_INVENTORY, source)));
}

/* An inventory that a config or a runbook names has the origin "PATH:LINE". */
static bool check_trusted(const struct options *options, struct error *err)
{
    const struct strlist *sources = options_list(options, OPTION_INVENTORY);
    const char *origin = options_origin(options, OPTION_INVENTORY);
    const char *colon = origin ? strrchr(origin, ':') : NULL;
    bool runs = false;
    for (size_t i = 0; i < sources->count; i++)
        runs |= names_command(sources->items[i]);
    if (!runs || !colon)
        return true;
    char *path = alloc_bytes(origin, (size_t)(colon - origin));
    bool ok = trust_check_path(path, err) ||
              error_wrap(err, "%s: the inventory's command is not run", origin);
    free(path);
    return ok;
}

static bool is_stdin(const char *path)
{
    return path && (strcmp(path, "-") == 0 || strcmp(path, "/dev/stdin") == 0);
}

/* Whichever came second would find it empty, and take that for success. */
static bool check_stdin_is_free(const struct invocation *call,
                                const struct selection_request *request, struct error *err)
{
    static const enum option_id readers[] = {OPTION_STDIN, OPTION_SCRIPT, OPTION_PASSWORD_FILE};
    bool lists_nodes = false;
    for (size_t i = 0; i < request->selector_count; i++) {
        const struct selector *selector = &request->selectors[i];
        const char *path = selector->kind == SELECT_NODES ? selector->text : NULL;
        if (selector->kind == SELECT_HOSTFILE)
            path = value_path(OPTION_HOSTFILE, selector->text);
        /* A file can be opened again as /dev/stdin. */
        lists_nodes |= is_stdin(path) && (*path == '-' || lseek(STDIN_FILENO, 0, SEEK_CUR) < 0);
    }
    if (lists_nodes && call->verb->option_sets & FOR_SHELL)
        return error_set(err, "the shell reads its commands from stdin, so " NOT_FROM_STDIN);
    for (size_t i = 0; lists_nodes && i < COUNT_OF(readers); i++)
        if (is_stdin(options_text(call->options, readers[i])))
            return error_set(err, "--%s reads stdin, so " NOT_FROM_STDIN,
                             option_spec(readers[i])->name);
    return true;
}

struct command_outputs *select_outputs(const struct invocation *call)
{
    if (call->outputs && options_has(call->options, OPTION_INVENTORY_TIMEOUT))
        command_outputs_limit_time(call->outputs,
                                   options_number(call->options, OPTION_INVENTORY_TIMEOUT, 0));
    return call->outputs;
}

void select_share_inventory(struct invocation *stand_in, const struct invocation *call)
{
    options_copy(stand_in->options, call->options, OPTION_INVENTORY);
    stand_in->outputs = select_outputs(call);
}

bool select_request(const struct invocation *call, struct selection_request *request,
                    struct error *err)
{
    const struct options *options = call->options;
    const struct profile *template = config_template(call->config);
    *request = (struct selection_request){
        .outputs = select_outputs(call),
        .intersect = call->hpc_pack,
        .ready = options_has(options, OPTION_READY),
        .pick = (size_t)options_number(options, OPTION_PICK, 0),
        .network = options_text(options, OPTION_NETWORK),
        .limit = template ? template->nodes : NULL,
        .has_key = options_has(options, OPTION_IDENTITY),
        .has_password = call->password || options_has(options, OPTION_ASK_PASS) ||
                        options_has(options, OPTION_PASSWORD_FILE),
        .has_jump = options_has(options, OPTION_JUMP),
        .verbose = options_has(options, OPTION_VERBOSE),
        .allows_empty = options_has(options, OPTION_ALLOW_EMPTY),
    };
    copy_list(&request->inventories, options, OPTION_INVENTORY);
    copy_list(&request->excludes, options, OPTION_EXCLUDE);
    copy_list(&request->exclude_groups, options, OPTION_EXCLUDE_GROUP);
    copy_list(&request->states, options, OPTION_STATE);
    copy_list(&request->where, options, OPTION_WHERE);
    reveal_attributes(request, options, OPTION_MAX_PER);
    reveal_attributes(request, options, OPTION_BATCH_BY);
    add_typed(options, request);
    return reveal_named(request, options, err) && check_trusted(options, err) &&
           (request->selector_count || add_default(call, request, err)) &&
           check_stdin_is_free(call, request, err);
}

static struct selection *resolve_with(struct run_groups *groups, struct selection_request request,
                                      struct error *err)
{
    request.find_group = run_groups_find;
    request.context = groups;
    return selection_resolve(&request, err);
}

struct selection *select_resolve(const struct invocation *call,
                                 const struct selection_request *request, struct error *err)
{
    struct run_groups *groups = run_groups_new(call, NULL);
    struct selection *selection = resolve_with(groups, *request, err);
    if (selection && !run_groups_check(groups, selection, request->network, err)) {
        selection_free(selection);
        selection = NULL;
    }
    run_groups_free(groups);
    if (selection)
        announce_missing_attributes(call->options, request, selection);
    if (selection && !selection_count(selection) && !request->is_preview &&
        !view_from_options(call->options).no_summary)
        notice("no nodes are selected, so there is nothing to do");
    return selection;
}

struct nodeset *select_names(const struct invocation *call, const struct manifest *resumed,
                             const struct strlist *sets, const struct strlist *excludes,
                             struct error *err)
{
    struct nodeset *recorded = nodeset_new();
    for (size_t rank = 0; resumed && rank < resumed->node_count; rank++)
        nodeset_add(recorded, resumed->nodes[rank].name);
    struct selection_request request = {
        .outputs = select_outputs(call), .allows_empty = true, .more_names = recorded};
    copy_list(&request.inventories, call->options, OPTION_INVENTORY);
    strlist_add_all(&request.excludes, excludes);
    for (size_t i = 0; i < sets->count; i++)
        selection_request_add(&request, SELECT_NODES, sets->items[i]);
    struct run_groups *groups = run_groups_new(call, resumed ? resumed->run_id : NULL);
    bool ok = check_trusted(call->options, err) && check_stdin_is_free(call, &request, err);
    struct selection *selection = ok ? resolve_with(groups, request, err) : NULL;
    struct nodeset *names = selection ? nodeset_copy(selection_names(selection)) : NULL;
    selection_free(selection);
    run_groups_free(groups);
    selection_request_free(&request);
    nodeset_free(recorded);
    return names;
}

/* A filter that the user did not type would otherwise be hard to find. */
static void mention_config(const struct options *options, struct error *err)
{
    static const enum option_id filters[] = {OPTION_EXCLUDE, OPTION_EXCLUDE_GROUP, OPTION_STATE,
                                             OPTION_READY, OPTION_WHERE};
    for (size_t i = 0; i < COUNT_OF(filters); i++) {
        const char *origin = options_origin(options, filters[i]);
        struct error cause = *err;
        if (origin)
            error_set(err, "%s (%s sets --%s)", cause.text, origin, option_spec(filters[i])->name);
    }
}

/* In HPC Pack, /nodestate and /readynodes are selectors in their own right. */
static bool filters_select(const struct invocation *call)
{
    return call->hpc_pack && (options_is_typed(call->options, OPTION_STATE) ||
                              options_is_typed(call->options, OPTION_READY));
}

static bool ask_for_all(const struct selection *selection, struct error *err)
{
    size_t count = selection_count(selection);
    char *question = alloc_format("No nodes were selected. Use all %zu?", count);
    enum answer answer = question_ask(question);
    free(question);
    return answer == ANSWER_YES || error_set(err, "nothing was run; " HOW_TO_SELECT);
}

struct selection *select_nodes(const struct invocation *call, enum unselected unselected,
                               struct error *err)
{
    struct selection_request request;
    bool ok = select_request(call, &request, err);
    bool has_selector = request.selector_count > 0;
    bool must_ask = !has_selector && unselected == UNSELECTED_ASKS && !filters_select(call);
    if (ok && must_ask && !isatty(STDIN_FILENO))
        ok = error_set(err, "no nodes are selected; " HOW_TO_SELECT);
    if (!has_selector)
        selection_request_add(&request, SELECT_ALL, NULL);
    request.is_preview = unselected == UNSELECTED_MEANS_ALL;

    struct selection *selection = ok ? select_resolve(call, &request, err) : NULL;
    selection_request_free(&request);
    if (ok && !selection)
        mention_config(call->options, err);
    if (ok && !selection && must_ask)
        error_wrap(err, "no nodes are selected (use -w, -g or -a)");
    if (selection && must_ask && selection_count(selection) && !ask_for_all(selection, err)) {
        selection_free(selection);
        return NULL;
    }
    return selection;
}
