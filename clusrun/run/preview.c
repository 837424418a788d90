#include "clusrun/run/preview.h"

#include "clusrun/cli/values.h"
#include "clusrun/run/state.h"
#include "common/alloc.h"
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
    add_line(out, "workdir", command->workdir);
    for (size_t i = 0; i < command->environment.count; i++) {
        const char *variable = command->environment.items[i];
        buffer_format(out, "env: %.*s=...\n", (int)strcspn(variable, "="), variable);
    }
    add_line(out, "stdin", command->input);
    add_line(out, "stdin on the node", command->remote_input);
    add_duration(out, "timeout", command->timeout);
}

size_t preview_batch_size(const struct rollout *rollout, size_t count)
{
    if (!rollout->batch.given && !rollout->pause)
        return 0;
    size_t size = rollout->batch.given ? value_nodes(rollout->batch, count) : rollout->fanout;
    return size ? size : 1;
}

static void add_stages(struct buffer *out, const struct rollout *rollout, const char *const *names,
                       size_t count)
{
    enum {
        MOST_LISTED = 20
    };
    size_t done = rollout->canary < count ? rollout->canary : count;
    if (done)
        add_nodes(out, "canary", names, done);
    size_t size = preview_batch_size(rollout, count);
    for (size_t number = 1; size && done < count; number++, done += size) {
        size_t left = count - done;
        if (number > MOST_LISTED) {
            buffer_format(out, "batches after those: %zu\n", (left + size - 1) / size);
            break;
        }
        char *label = alloc_format("batch %zu", number);
        add_nodes(out, label, names + done, left < size ? left : size);
        free(label);
    }
}

char *preview_held(const struct allocation *held)
{
    const char **names = alloc_zeroed(held->count, sizeof *names);
    uintmax_t slots = 0;
    for (size_t i = 0; i < held->count; i++) {
        names[i] = held->shares[i].node.name;
        slots += held->shares[i].slots;
    }
    char *folded = nodeset_fold_names(names, held->count);
    char *text = alloc_format("%ju slot%s on %s", slots, slots == 1 ? "" : "s", folded);
    free(folded);
    free(names);
    return text;
}

static void add_sweep(struct buffer *out, const struct run *run)
{
    size_t steps = sweep_wanted_count(&run->round.sweep);
    size_t seats = 0;
    for (size_t rank = 0; rank < run->targets.count; rank++)
        seats += sweep_seats(&run->round.sweep, &run->targets.nodes[rank]);
    char *range = sweep_text(&run->round.sweep);
    char *first = sweep_fill(run->action.command.text, run->round.sweep.start);
    buffer_format(out, "sweep: %s (%zu steps to run, in %zu slots)\n", range, steps, seats);
    add_line(out, "first step", first);
    if (run->round.rollout.canary)
        buffer_format(out, "canary steps: %zu\n", run->round.rollout.canary);
    if (run->round.rollout.batch.given)
        buffer_format(out, "steps a batch: %zu\n", value_nodes(run->round.rollout.batch, steps));
    free(first);
    free(range);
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
    add_nodes(out, "nodes", names, count);
    char *held = run->manifest.held.count ? preview_held(&run->manifest.held) : NULL;
    add_line(out, "holds", held);
    free(held);
    add_duration(out, "every", run->every);
    add_line(out, "outputdir", run->directory);
    buffer_format(out, "fanout: %zu\n", rollout->fanout);
    if (run->round.sweep.count) {
        add_sweep(out, run);
        count = sweep_wanted_count(&run->round.sweep);
    } else {
        add_stages(out, rollout, names, count);
    }
    add_duration(out, "pause", rollout->pause);
    if (rollout->max_failures.given)
        buffer_format(out, "max failures: %zu\n", value_nodes(rollout->max_failures, count));
    add_line(out, "reboot", run->wait.reboot ? "wait for a new boot id" : NULL);
    add_line(out, "verify", run->wait.verify);
    add_duration(out, "verify timeout", run->wait.timeout);
    free(names);
}
