#include "clusrun/action/execution.h"
#include "clusrun/model/json.h"
#include "clusrun/record/extra_files.h"
#include "clusrun/run/dry_run.h"
#include "clusrun/run/from_options.h"
#include "clusrun/verbs/tune/files.h"
#include "clusrun/verbs/tune/options.h"
#include "clusrun/verbs/tune/outcome.h"
#include "clusrun/verbs/tune/rounds.h"
#include "clusrun/verbs/tune/steps.h"
#include "common/alloc.h"
#include "common/notice.h"
#include "common/visible.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const char *text_or(const struct options *options, enum option_id id, const char *otherwise)
{
    return options_text(options, id) ? options_text(options, id) : otherwise;
}

/* To free(). */
static struct node *without_heads(struct selection *selection, size_t *count)
{
    const struct node *selected = selection_nodes(selection);
    struct node *nodes = alloc_zeroed(selection_count(selection), sizeof *nodes);
    for (size_t i = 0; i < selection_count(selection); i++) {
        const char *role = node_attribute(&selected[i], "role");
        if (role && strcasecmp(role, "head") == 0)
            notice("%s is a head node, so it takes no part", selected[i].name);
        else
            nodes[(*count)++] = selected[i];
    }
    return nodes;
}

/* Finds all that can be wrong without asking, writing or connecting. */
static bool prepare(struct tune_setup *setup, const struct invocation *call,
                    const struct manifest *request, struct error *err)
{
    struct tune_options options;
    setup->run = run_new(call, request, err);
    if (!setup->run || !tune_options_read(call->options, &options, err))
        return false;
    setup->tuning = tuning_new(&options, request->nodes, request->node_count, err);
    struct action action = {.type = &command_action,
                            .command = command_from_options(call->options, request->title)};
    action.command.kill_on_disconnect = true;
    return setup->tuning && steps_check(setup->tuning, err) &&
           run_prepare_action(setup->run, action, err);
}

static void add_choices(struct buffer *out, const char *label, const struct choices *choices,
                        const struct choices *seconds)
{
    buffer_format(out, "%s: %s", label, choices->count ? "" : "to be chosen");
    for (size_t i = 0; i < choices->count; i++) {
        buffer_format(out, "%s%u", i ? "," : "", choices->values[i]);
        if (seconds)
            buffer_format(out, "x%u", seconds->values[i]);
    }
    buffer_add_byte(out, '\n');
}

static void add_plan(struct buffer *out, const struct tune_setup *setup)
{
    const struct tune_options *options = &setup->tuning->options;
    char *nodes = tuning_fold_active(setup->tuning);
    buffer_format(out, "nodes: %s (%zu)\nhpl: ", nodes, setup->tuning->node_count);
    visible_text(out, setup->launcher.program);
    buffer_add_text(out, "\nmpirun: ");
    visible_text(out, setup->launcher.mpirun);
    for (size_t i = 0; i < options->steps.count; i++)
        buffer_format(out, "%s%s",
                      i ? "," : "\nsteps: ", step_name((enum tuning_step)options->steps.values[i]));
    buffer_add_byte(out, '\n');
    add_choices(out, "problem size", &options->start.sizes, NULL);
    add_choices(out, "block size", &options->start.blocks, NULL);
    add_choices(out, "grid", &options->start.rows, &options->start.columns);
    if (options->budget)
        buffer_format(out, "budget: %.12gs\n", (double)options->budget / 1000);
    free(nodes);
}

static void warn(const struct tune_setup *setup)
{
    uint64_t budget = setup->tuning->options.budget;
    char *nodes = tuning_fold_active(setup->tuning);
    char *span = budget ? alloc_format("for up to %.12gs", (double)budget / 1000)
                        : alloc_text("with no time limit");
    notice("warning: %s will be fully loaded, cores and memory, %s; other work there will suffer, "
           "and will spoil the result",
           nodes, span);
    free(span);
    free(nodes);
}

static void show(const struct tune_setup *setup, const char *format)
{
    struct tuned_files files =
        outcome_render(setup->tuning, run_manifest(setup->run)->run_id, setup->launcher.program);
    struct buffer text = {0};
    outcome_add_text(&text, setup->tuning);
    if (files.input.size && !run_directory(setup->run))
        buffer_format(&text, "\n%s", files.input.data);
    const struct buffer *shown = strcmp(format, "html") == 0   ? &files.page
                                 : strcmp(format, "json") == 0 ? &files.result
                                 : strcmp(format, "dat") == 0  ? &files.input
                                                               : &text;
    (void)fputs(buffer_text(shown), stdout);
    (void)fflush(stdout); /* main checks stdout for errors */
    buffer_free(&text);
    outcome_release(&files);
}

static int perform(const struct tune_setup *setup, const struct options *options, struct error *err)
{
    if (run_directory(setup->run) &&
        !extra_files_check_room(run_directory(setup->run), "tune", err))
        return STATUS_NOT_STORED;
    warn(setup);
    struct buffer question = {0};
    add_plan(&question, setup);
    buffer_add_text(&question, "Load these nodes?");
    run_expect_rounds(setup->run);
    int status = run_ask(setup->run, question.data, err) ? run_open_record(setup->run, err)
                                                         : STATUS_BAD_INPUT;
    buffer_free(&question);
    if (status != STATUS_OK)
        return status;

    struct round_end end = tune_rounds(setup);
    show(setup, text_or(options, OPTION_TUNE_FORMAT, "text"));
    if (record_directory(run_record(setup->run)) && !end.store_failed)
        notice("%s" TUNED_PAGE " and " TUNED_RESULT " are in %s",
               tuning_best(setup->tuning) ? TUNED_INPUT ", " : "",
               record_directory(run_record(setup->run)));
    if (setup->tuning->error)
        error_set(err, "the tuning ended early: %s", setup->tuning->error);
    return run_status(end, tuning_is_flawless(setup->tuning) ? STATUS_OK : STATUS_NODES_FAILED);
}

static json_t *describe_plan(const struct tune_setup *setup)
{
    const struct tune_options *options = &setup->tuning->options;
    json_t *nodes = json_array();
    for (size_t i = 0; i < setup->tuning->node_count; i++)
        json_array_append_new(nodes, json_string(setup->tuning->nodes[i].node->name));
    json_t *steps = json_array();
    for (size_t i = 0; i < options->steps.count; i++)
        json_array_append_new(steps,
                              json_string(step_name((enum tuning_step)options->steps.values[i])));
    json_t *object = json_object();
    json_put(object, "nodes", nodes);
    json_put_text(object, "hpl", setup->launcher.program);
    json_put_text(object, "mpirun", setup->launcher.mpirun);
    json_put(object, "steps", steps);
    return object;
}

static int dry_run(const struct tune_setup *setup, const struct options *options)
{
    if (dry_run_wants_json(options, OPTION_TUNE_FORMAT)) {
        dry_run_print_json(describe_plan(setup));
        return STATUS_OK;
    }
    struct buffer plan = {0};
    add_plan(&plan, setup);
    (void)fputs(plan.data, stdout);
    buffer_free(&plan);
    return STATUS_OK;
}

static int run(const struct invocation *call, struct error *err)
{
    const struct options *options = call->options;
    struct selection *selection = run_select(call, err);
    if (!selection)
        return STATUS_BAD_INPUT;
    if (!selection_count(selection)) {
        selection_free(selection);
        return STATUS_OK;
    }
    struct tune_setup setup = {.launcher = {.program = text_or(options, OPTION_HPL, "hpcc"),
                                            .mpirun = text_or(options, OPTION_MPIRUN, "mpirun"),
                                            .environment = options_list(options, OPTION_ENV),
                                            .names_network = options_has(options, OPTION_NETWORK)}};
    size_t count = 0;
    struct node *nodes = without_heads(selection, &count);
    char *title = alloc_format("clusrun tune --hpl %s", setup.launcher.program);
    struct manifest request = {
        .verb = call->verb->name, .title = title, .nodes = nodes, .node_count = count};
    int status = STATUS_BAD_INPUT;
    if (!count)
        error_set(err, "only head nodes are selected; select compute nodes");
    else if (prepare(&setup, call, &request, err))
        status = options_has(options, OPTION_DRY_RUN) ? dry_run(&setup, options)
                                                      : perform(&setup, options, err);
    run_free(setup.run);
    tuning_free(setup.tuning);
    free(title);
    free(nodes);
    selection_free(selection);
    return status;
}

static void refuse_resume(const char *run_id, struct error *err)
{
    error_set(err, "a tuning is not resumed; go on from it with 'clusrun tune --from %s'", run_id);
}

const struct verb tune_verb = {
    .name = "tune",
    .option_sets = FOR_TUNE,
    .summary = "find slow nodes and the best LINPACK parameters",
    .usage = "[options]",
    .description =
        "Runs HPL in steps, which loads the nodes fully: consistency (each node alone;\n"
        "slow and faulty ones are left out), block-size, grid and problem-size. The step\n"
        "measure only runs the values at hand. It reports the best GFLOPS, the efficiency\n"
        "and the winning HPL.dat. See 'man clusrun-tune'.\n",
    .examples = "  clusrun tune -g CPU --budget 2h -d /shared/linpack\n"
                "  clusrun tune -a --steps consistency --tolerance 5%\n"
                "  clusrun tune -a --hpl /opt/hpl/xhpl --from HPL.dat --steps grid,problem-size\n",
    .run = run,
    .report_html = tuned_report,
    .refuse_resume = refuse_resume,
    .visit_attempts = tuned_visit_attempts,
};
