#include "clusrun/compat/handover.h"

#include "clusrun/config/config.h"
#include "clusrun/run/copy.h"
#include "clusrun/run/from_options.h"
#include "clusrun/run/run.h"
#include "clusrun/run/select.h"
#include "clusrun/run/title.h"
#include "clusrun/verbs/get/get.h"
#include "clusrun/verbs/table.h"
#include "common/alloc.h"
#include "common/notice.h"
#include "common/quote.h"
#include "common/text.h"
#include "hostlists/command.h"

#include <stdlib.h>
#include <string.h>

enum {
    TITLE_BYTES = 1000
};

bool handover_set(struct options *options, enum option_id id, const char *value, const char *flag,
                  struct error *err)
{
    return options_set(options, id, value, NULL, err) || error_wrap(err, "%s", flag);
}

bool handover_add_node(struct nodeset *nodes, const char *name, struct error *err)
{
    struct target target;
    if (!target_parse(name, &target, err))
        return false;
    nodeset_add(nodes, name);
    return true;
}

/* Moves the literal text so far into the command. */
static void add_literal(struct buffer *command, struct buffer *literal)
{
    if (literal->size)
        quote_word(command, buffer_text(literal));
    buffer_free(literal);
}

void handover_add_word(struct buffer *out, const char *text, const struct placeholder *placeholders)
{
    struct buffer literal = {0};
    if (!*text)
        quote_word(out, text);
    while (*text) {
        const struct placeholder *found = placeholders;
        while (found->text && !text_starts_with(text, found->text))
            found++;
        if (found->text) {
            add_literal(out, &literal);
            buffer_add_text(out, found->shell);
            text += strlen(found->text);
        } else {
            buffer_add_byte(&literal, *text++);
        }
    }
    add_literal(out, &literal);
}

char *handover_local_command(const char *const *words, const struct placeholder *placeholders)
{
    struct buffer command = {0};
    buffer_add_text(&command, "exec");
    for (; *words; words++) {
        buffer_add_byte(&command, ' ');
        handover_add_word(&command, *words, placeholders);
    }
    return buffer_take(&command);
}

static bool complete_call(const struct handover *handover, struct invocation *call,
                          struct error *err)
{
    char *note = alloc_format("called as %s", handover->tool);
    MUST(!options_set(call->options, OPTION_NOTE, note, NULL, err));
    free(note);
    MUST(!options_set(call->options, OPTION_NO_SUMMARY, NULL, NULL, err));
    MUST(!options_set(call->options, OPTION_PROGRESS, "never", NULL, err));
    call->config = config_load(call->options, err);
    return call->config && config_note_path(call->config, call->options, err);
}

/* An inventory may spell a host in another letter case than the call did. */
static const char *with_lower_host(char *name)
{
    char *at = strrchr(name, '@');
    text_lower(at ? at : name);
    return name;
}

static struct nodeset *with_lower_hosts(const struct nodeset *nodes)
{
    struct nodeset *lower = nodeset_new();
    char name[NODE_NAME_SIZE];
    for (size_t i = 0; i < nodeset_count(nodes); i++) {
        nodeset_name(nodes, i, name);
        nodeset_add(lower, with_lower_host(name));
    }
    return lower;
}

/*
 * A second name that the inventory does not know has no attributes, so the config's `where` says
 * nothing about it. This adds to `allowed` those that no other exclusion takes.
 */
static bool allow_unknown_names(const struct invocation *call, const struct nodeset *nodes,
                                struct nodeset *allowed, struct error *err)
{
    options_switch_off(call->options, OPTION_WHERE);
    struct selection *selection = select_nodes(call, UNSELECTED_ASKS, err);
    if (!selection)
        return false;
    for (size_t i = 0; i < selection_count(selection); i++) {
        char name[NODE_NAME_SIZE];
        nodeset_name(selection_names(selection), i, name);
        if (!nodeset_has(nodes, name) && !inventory_spell(selection_inventory(selection), name))
            nodeset_add(allowed, with_lower_host(name));
    }
    selection_free(selection);
    return true;
}

/*
 * Those of `names` that the config's exclusions leave, with their hosts in lower case. `names` are
 * the `nodes` and their second names. Only if there are exclusions is an inventory read.
 */
static struct nodeset *find_allowed(const struct nodeset *nodes, const struct nodeset *names,
                                    struct error *err)
{
    /* The inventory that the exclusions need is waiting for this call, and must be whole. */
    if (command_is_our_caller())
        return with_lower_hosts(names);
    struct invocation call = {.verbs = verb_table,
                              .verb = verb_find(verb_table, NULL),
                              .options = options_new(),
                              .outputs = command_outputs_new()};
    MUST(!options_set(call.options, OPTION_ALLOW_EMPTY, NULL, NULL, err));
    MUST(!options_set(call.options, OPTION_NO_SUMMARY, NULL, NULL, err));
    struct nodeset *allowed = NULL;
    if (!config_apply(&call, err)) {
        /* The error is set. */
    } else if (options_has(call.options, OPTION_EXCLUDE) ||
               options_has(call.options, OPTION_EXCLUDE_GROUP) ||
               options_has(call.options, OPTION_WHERE)) {
        char *folded = nodeset_fold(names);
        MUST(!options_set(call.options, OPTION_NODES, folded, NULL, err));
        free(folded);
        options_switch_off(call.options, OPTION_STATE);
        options_switch_off(call.options, OPTION_READY);
        struct selection *selection = select_nodes(&call, UNSELECTED_ASKS, err);
        allowed = selection ? with_lower_hosts(selection_names(selection)) : NULL;
        selection_free(selection);
    } else {
        allowed = with_lower_hosts(names);
    }
    if (allowed && options_has(call.options, OPTION_WHERE) &&
        nodeset_count(names) > nodeset_count(nodes) &&
        !allow_unknown_names(&call, nodes, allowed, err)) {
        nodeset_free(allowed);
        allowed = NULL;
    }
    command_outputs_release(call.outputs);
    config_free(call.config);
    options_free(call.options);
    return allowed;
}

/* The node's second name, or else its only one. */
static const char *other_name(const struct table *other_names, const char *name)
{
    const char *other = other_names ? table_get(other_names, name, strlen(name)) : NULL;
    return other ? other : name;
}

static bool is_allowed(const struct nodeset *allowed, const char *name)
{
    char *copy = alloc_text(name);
    bool has = nodeset_has(allowed, with_lower_host(copy));
    free(copy);
    return has;
}

struct nodeset *handover_allowed_nodes(const struct nodeset *nodes, const struct table *other_names,
                                       struct error *err)
{
    char name[NODE_NAME_SIZE];
    struct nodeset *names = nodeset_copy(nodes);
    for (size_t rank = 0; other_names && rank < nodeset_count(nodes); rank++)
        nodeset_add(names, other_name(other_names, nodeset_name(nodes, rank, name)));
    struct nodeset *allowed = find_allowed(nodes, names, err);
    nodeset_free(names);
    if (!allowed)
        return NULL;
    struct nodeset *left = nodeset_new();
    struct nodeset *excluded = nodeset_new();
    for (size_t rank = 0; rank < nodeset_count(nodes); rank++) {
        nodeset_name(nodes, rank, name);
        bool stays =
            is_allowed(allowed, name) && is_allowed(allowed, other_name(other_names, name));
        nodeset_add(stays ? left : excluded, name);
    }
    char *folded = nodeset_fold(excluded);
    if (!nodeset_count(left)) {
        error_set(err, "clusrun's config excludes %.300s; nothing was run", folded);
        nodeset_free(left);
        left = NULL;
    } else if (*folded) {
        notice("leaving out %s, as clusrun's config excludes that", folded);
    }
    free(folded);
    nodeset_free(excluded);
    nodeset_free(allowed);
    return left;
}

static bool leave_out_excluded(const struct handover *handover, struct run *run, struct error *err)
{
    struct nodeset *left = handover_allowed_nodes(handover->nodes, handover->other_names, err);
    if (!left)
        return false;
    char name[NODE_NAME_SIZE];
    for (size_t rank = 0; rank < nodeset_count(handover->nodes); rank++)
        run_wanted(run)[rank] = nodeset_has(left, nodeset_name(handover->nodes, rank, name));
    nodeset_free(left);
    return true;
}

static int show_and_judge(const struct handover *handover, struct run *run, struct error *err)
{
    const struct manifest *manifest = run_manifest(run);
    struct display display = {.view = view_from_options(handover->options),
                              .run_id = manifest->run_id,
                              .title = manifest->title,
                              .nodes = manifest->nodes,
                              .node_count = manifest->node_count};
    struct sink view = {0};
    if (handover->open_view)
        view = handover->open_view(handover->context, &display);
    else if (!format_open(&display, STANDARD_CONSOLE, &view, err))
        return handover->failure_status;
    struct tally *tally = tally_new(manifest->nodes, manifest->node_count);
    int status = run_perform_into(run, view, tally, err);
    if (status == STATUS_OK || status == STATUS_NODES_FAILED)
        status = handover->judge(handover->context, tally);
    else if (status < STATUS_SIGNAL_BASE)
        status = handover->failure_status;
    sink_free(view);
    tally_free(tally);
    return status;
}

static bool make_node(const struct handover *handover, size_t rank, struct node *node,
                      struct error *err)
{
    struct attribute *given = alloc_zeroed(handover->attribute_count, sizeof *given);
    size_t count = 0;
    for (size_t i = 0; i < handover->attribute_count; i++) {
        given[count] = handover->attributes[rank * handover->attribute_count + i];
        count += given[count].value != NULL;
    }
    char name[NODE_NAME_SIZE];
    bool ok = node_init(node, nodeset_name(handover->nodes, rank, name), given, count, NULL, err);
    free(given);
    return ok;
}

static int run_on_nodes(const struct handover *handover, struct invocation *call,
                        const struct node *nodes, struct error *err)
{
    strlist_add_all(&call->arguments, &handover->paths);
    if (handover->appends_node) {
        char **directory = &call->arguments.items[call->arguments.count - 1];
        if (strstr(*directory, "{run}") || strstr(*directory, "{date}")) {
            error_set(err, "%s: {run} and {date} are not supported in its name", *directory);
            return handover->failure_status;
        }
        alloc_replace(directory, alloc_format("%s" GET_APPENDING_NODE, *directory));
    }
    char *title = handover->verb ? title_of_verb(handover->verb, &call->arguments, TITLE_BYTES)
                                 : alloc_text(handover->command);
    struct manifest request = {.verb = handover->verb,
                               .title = title,
                               .arguments = call->arguments,
                               .nodes = nodes,
                               .node_count = nodeset_count(handover->nodes)};
    struct run *run = run_new(call, &request, err);
    int status = run && leave_out_excluded(handover, run, err) ? show_and_judge(handover, run, err)
                                                               : handover->failure_status;
    run_free(run);
    free(title);
    return status;
}

int handover_run(const struct handover *handover)
{
    struct error err = {0};
    struct invocation call = {.verbs = verb_table,
                              .verb = verb_find(verb_table, handover->verb),
                              .options = handover->options};
    size_t count = nodeset_count(handover->nodes);
    struct node *nodes = alloc_zeroed(count, sizeof *nodes);
    bool ok = (count || error_set(&err, "no nodes are selected; nothing was run")) &&
              (!handover->verb || copy_check_paths(&handover->paths, call.verb, &err)) &&
              complete_call(handover, &call, &err);
    for (size_t rank = 0; ok && rank < count; rank++)
        ok = make_node(handover, rank, &nodes[rank], &err);
    int status = ok ? run_on_nodes(handover, &call, nodes, &err) : handover->failure_status;
    if (*err.text)
        notice("%s", err.text);
    for (size_t rank = 0; rank < count; rank++)
        node_release(&nodes[rank]);
    free(nodes);
    strlist_free(&call.arguments);
    config_free(call.config);
    return status;
}
