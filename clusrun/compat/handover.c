#include "clusrun/compat/handover.h"

#include "clusrun/compat/exclusions.h"
#include "clusrun/config/config.h"
#include "clusrun/run/copy.h"
#include "clusrun/run/from_options.h"
#include "clusrun/run/run.h"
#include "clusrun/run/title.h"
#include "clusrun/verbs/get/get.h"
#include "clusrun/verbs/table.h"
#include "common/alloc.h"
#include "common/notice.h"
#include "common/quote.h"
#include "common/text.h"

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

static bool leave_out_excluded(const struct handover *handover, struct run *run, struct error *err)
{
    struct nodeset *left = exclusions_apply(handover->nodes, handover->other_names, err);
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
