/* Makes a run from a verb's request, and frees it. */
#include "clusrun/run/state.h"

#include "clusrun/cli/conflicts.h"
#include "clusrun/record/location.h"
#include "clusrun/record/past_run_state.h"
#include "clusrun/record/run_id.h"
#include "clusrun/record/run_name.h"
#include "clusrun/run/from_options.h"
#include "clusrun/run/limits.h"
#include "clusrun/run/run_groups.h"
#include "clusrun/run/select.h"
#include "clusrun/run/settings.h"
#include "clusrun/sink/reference.h"
#include "common/alloc.h"

#include <stdlib.h>

struct selection *run_select(const struct invocation *call, struct error *err)
{
    return conflicts_check(call->options, err) ? select_nodes(call, UNSELECTED_ASKS, err) : NULL;
}

void run_renew(struct run *run, const char *title)
{
    struct manifest *manifest = &run->manifest;
    audit_end(run->audit);
    run->audit = NULL;
    run->has_begun = false;
    if (!run->past) {
        free(run->id);
        manifest->run_id = run->id = run_id_new();
    }
    free(run->settings);
    manifest->settings = run->settings =
        settings_from_options(run->options, &manifest->setting_count);
    run->display.view = view_from_options(run->options);
    run->display.run_id = run->round.run_id = manifest->run_id;
    run->display.steps = &manifest->steps;
    run->display.title = manifest->title = title;
}

/* `nodes` is by rank, or NULL for all. */
static struct run *make_run(const struct invocation *call, const struct manifest *request,
                            struct past_run *past, const bool *nodes, struct error *err)
{
    if (request->node_count && !limits_enforce(call, request, nodes, err))
        return NULL;
    const struct options *options = call->options;
    if (options_has(options, OPTION_DETACH) &&
        !options_is_switched_off_now(options, OPTION_DURABLE))
        MUST(!options_set(call->options, OPTION_DURABLE, NULL, "--detach", err));
    struct run *run = alloc_zeroed(1, sizeof *run);
    *run = (struct run){
        .call = call,
        .options = options,
        .past = past,
        .manifest = *request,
        .targets = {.nodes = request->nodes,
                    .count = request->node_count,
                    .access = access_from_options(options)},
        .round = {.action = &run->action, .rollout = rollout_from_options(options)},
        .display = {.nodes = request->nodes, .node_count = request->node_count},
        .every = options_number(options, OPTION_EVERY, 0),
        .wanted = alloc_zeroed(request->node_count, sizeof *run->wanted),
        .meter = meter_new(),
        .vault = vault_new(),
    };
    for (size_t rank = 0; rank < request->node_count; rank++)
        run->wanted[rank] = !nodes || nodes[rank];
    run->round.wanted = run->wanted;
    run_renew(run, request->title);
    return run;
}

struct run *run_new(const struct invocation *call, const struct manifest *request,
                    struct error *err)
{
    const char *name = options_text(call->options, OPTION_NAME);
    if (name && !run_name_check(name, err)) {
        error_wrap(err, "--name");
        return NULL;
    }
    struct run *run = make_run(call, request, NULL, NULL, err);
    if (!run)
        return NULL;
    run->manifest.name = name;
    run->manifest.note = options_text(call->options, OPTION_NOTE);
    run->manifest.outputdir = options_text(call->options, OPTION_OUTPUTDIR);
    run->nodes_from = run_groups_source(call);
    if (run->nodes_from)
        run->manifest.nodes_from = run->nodes_from;
    return run;
}

/* An index with a spool is collected on its node, or else left out: it must not run on another. */
static void sort_indexes(struct run *run, const bool *omitted)
{
    size_t capacity = 0;
    run->round.omitted = run->omitted = alloc_zeroed(run->manifest.sweep.count, sizeof *omitted);
    for (size_t position = 0; position < run->manifest.sweep.count; position++) {
        struct task task;
        const struct result *result =
            results_file_at(&run->past->fullest->results, position, &task);
        run->omitted[position] = result->spool ? !run->wanted[task.rank] : omitted[position];
        if (result->spool && run->wanted[task.rank])
            APPEND(run->uncollected, run->round.uncollected_count, capacity,
                   (struct uncollected_index){task.rank, *result});
    }
    run->round.uncollected = run->uncollected;
}

struct run *run_resumed(const struct invocation *call, struct past_run *past, const bool *nodes,
                        const bool *omitted, struct error *err)
{
    struct run *run = make_run(call, past_run_manifest(past), past, nodes, err);
    if (run && omitted) {
        sort_indexes(run, omitted);
    } else if (run) {
        /* A copy, since the tally changes while the workers read these. */
        run->round.earlier = run->earlier = alloc_zeroed(run->targets.count, sizeof *run->earlier);
        for (size_t rank = 0; rank < run->targets.count; rank++)
            run->earlier[rank] = *tally_result(past_run_tally(past), rank);
    }
    return run;
}

void run_free(struct run *run)
{
    if (!run)
        return;
    audit_end(run->audit);
    record_free(run->record);
    engine_free(run->engine);
    action_release(&run->action);
    reference_free(run->display.against);
    vault_free(run->vault);
    meter_free(run->meter);
    strlist_free(&run->step_names);
    strlist_free(&run->always_names);
    strlist_free(&run->texts);
    free(run->earlier);
    free(run->uncollected);
    free(run->omitted);
    free(run->down);
    free(run->wanted);
    free(run->settings);
    free(run->directory);
    free(run->nodes_from);
    free(run->id);
    free(run);
}

bool run_find_directory(struct run *run, struct error *err)
{
    const char *given = run->past ? NULL : run->manifest.outputdir;
    free(run->directory);
    run->directory = given ? location_resolve(given, run->manifest.run_id, err)
                           : alloc_text(run->past ? past_run_directory(run->past) : NULL);
    return !given || run->directory;
}

struct command *run_command(struct run *run)
{
    return &run->action.command;
}

bool *run_wanted(struct run *run)
{
    return run->wanted;
}

const struct manifest *run_manifest(const struct run *run)
{
    return &run->manifest;
}

const struct round *run_latest_round(const struct run *run)
{
    return &run->round;
}

const char *run_directory(const struct run *run)
{
    return run->directory;
}

struct record *run_record(const struct run *run)
{
    return run->record;
}
