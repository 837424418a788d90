#include "clusrun/run/preview.h"

#include "clusrun/model/grouping.h"
#include "clusrun/run/order.h"
#include "clusrun/run/preview_steps.h"
#include "clusrun/run/state.h"
#include "common/alloc.h"
#include "common/number.h"
#include "common/visible.h"
#include "hostlists/nodeset.h"

#include <stdlib.h>
#include <string.h>

/* Adds nothing when `text` is NULL. */
static void add_line(struct buffer *out, const char *label, const char *text)
{
    if (!text)
        return;
    buffer_format(out, "%s: ", label);
    visible_text(out, text);
    buffer_add_byte(out, '\n');
}

static void add_duration(struct buffer *out, const char *label, uint64_t milliseconds)
{
    if (milliseconds)
        buffer_format(out, "%s: %.12gs\n", label, (double)milliseconds / 1000);
}

static void add_nodes(struct buffer *out, const char *label, const char *const *names, size_t count)
{
    char *folded = nodeset_fold_names(names, count);
    char *text = alloc_format("%s (%zu)", folded, count);
    add_line(out, label, text);
    free(text);
    free(folded);
}

static void add_command(struct buffer *out, const struct command *command)
{
    add_line(out, "command", command->text);
    add_line(out, "sudo", command->sudo ? "yes" : NULL);
    add_line(out, "sudo user", command->sudo_user);
    add_line(out, "workdir", command->workdir);
    for (size_t i = 0; i < command->environment.count; i++) {
        const char *variable = command->environment.items[i];
        buffer_format(out, "env: %.*s=...\n", (int)strcspn(variable, "="), variable);
    }
    add_line(out, "stdin", command->input);
    add_line(out, "stdin on the node", command->remote_input);
    add_duration(out, "timeout", command->timeout);
}

char *preview_held(const struct allocation *held)
{
    struct node_group nodes = {0};
    uintmax_t slots = 0;
    for (size_t i = 0; i < held->count; i++) {
        node_group_add(&nodes, held->shares[i].node.name);
        slots += held->shares[i].slots;
    }
    char *folded = node_group_take(&nodes);
    char *text = alloc_format("%ju slot%s on %s", slots, plural(slots), folded);
    free(folded);
    return text;
}

void preview_run(struct buffer *out, const struct run *run)
{
    const char **names = alloc_zeroed(run->targets.count, sizeof *names);
    size_t count = 0;
    for (size_t rank = 0; rank < run->targets.count; rank++)
        if (run->wanted[rank])
            names[count++] = run->targets.nodes[rank].name;

    const struct rollout *rollout = &run->round.rollout;
    add_command(out, &run->action.command);
    add_line(out, "runs", options_has(run->options, OPTION_LOCAL) ? "here, once a node" : NULL);
    add_line(out, "durable", run->targets.durability.is_on ? "yes" : NULL);
    if (options_has(run->options, OPTION_DETACH))
        add_line(out, "detach",
                 run_needs_controller(run) ? "goes on in the background"
                                           : "once every node has started");
    preview_steps(out, run);
    add_nodes(out, "nodes", names, count);
    char *held = run->manifest.held.count ? preview_held(&run->manifest.held) : NULL;
    add_line(out, "holds", held);
    free(held);
    add_duration(out, "every", run->every);
    add_line(out, "name", run->manifest.name);
    add_line(out, "outputdir", run->directory);
    buffer_format(out, "fanout: %zu\n", rollout->fanout);
    if (!round_describe_indexes(out, &run->round, &run->targets, run->action.command.text))
        order_describe(out, &run->targets, &run->round);
    add_duration(out, "pause", rollout->pause);
    size_t tasks = round_task_count(&run->round, &run->targets);
    if (rollout->max_failures.given)
        buffer_format(out, "max failures: %zu\n", amount_count(rollout->max_failures, tasks));
    add_line(out, "reboot", run->wait.reboot ? "wait for a new boot id" : NULL);
    add_line(out, "verify", run->wait.verify);
    add_duration(out, "verify timeout", run->wait.timeout);
    free(names);
}
