#include "clusrun/run/select.h"

#include "clusrun/config/config.h"
#include "clusrun/run/from_options.h"
#include "clusrun/run/question.h"
#include "clusrun/run/run_groups.h"
#include "common/alloc.h"
#include "common/notice.h"
#include "common/text.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define HOW_TO_SELECT "select some with -w NODES or -g GROUP, or all with -a"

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

bool select_request(const struct invocation *call, struct selection_request *request,
                    struct error *err)
{
    const struct options *options = call->options;
    const struct profile *template = config_template(call->config);
    *request = (struct selection_request){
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
    return request->selector_count || add_default(call, request, err);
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
    struct selection_request request = {.allows_empty = true, .more_names = recorded};
    copy_list(&request.inventories, call->options, OPTION_INVENTORY);
    strlist_add_all(&request.excludes, excludes);
    for (size_t i = 0; i < sets->count; i++)
        selection_request_add(&request, SELECT_NODES, sets->items[i]);
    struct run_groups *groups = run_groups_new(call, resumed ? resumed->run_id : NULL);
    struct selection *selection = resolve_with(groups, request, err);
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
