#include "clusrun/action/execution.h"
#include "clusrun/model/json.h"
#include "clusrun/record/extra_files.h"
#include "clusrun/run/dry_run.h"
#include "clusrun/run/from_options.h"
#include "clusrun/verbs/tune/files.h"
#include "clusrun/verbs/tune/options.h"
#include "clusrun/verbs/tune/outcome.h"
#include "clusrun/verbs/tune/page.h"
#include "clusrun/verbs/tune/report.h"
#include "clusrun/verbs/tune/rounds.h"
#include "clusrun/verbs/tune/steps.h"
#include "common/alloc.h"
#include "common/notice.h"
#include "common/visible.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

struct session {
    const struct options *options;
    struct selection *selection;
    struct node *nodes; /* the selection's, without head nodes */
    size_t node_count;
    char *title;
    struct tune_setup setup;
};

static const char *text_or(const struct options *options, enum option_id id, const char *otherwise)
{
    return options_text(options, id) ? options_text(options, id) : otherwise;
}

static bool choose_nodes(struct session *session, const struct invocation *call, struct error *err)
{
    session->selection = run_select(call, err);
    if (!session->selection)
        return false;
    const struct node *selected = selection_nodes(session->selection);
    size_t count = 0;
    session->nodes = alloc_zeroed(selection_count(session->selection), sizeof *selected);
    for (size_t i = 0; i < selection_count(session->selection); i++) {
        const char *role = node_attribute(&selected[i], "role");
        if (role && strcasecmp(role, "head") == 0)
            notice("%s is a head node, so it takes no part", selected[i].name);
        else
            session->nodes[count++] = selected[i];
    }
    session->node_count = count;
    return count || error_set(err, "only head nodes are selected; select compute nodes");
}

/* Everything that can be found wrong without asking, writing or connecting. */
static bool prepare(struct session *session, const struct invocation *call, struct error *err)
{
    const struct options *options = call->options;
    struct tune_setup *setup = &session->setup;
    if (!choose_nodes(session, call, err))
        return false;
    setup->launcher = (struct launcher){
        .program = text_or(options, OPTION_HPL, "hpcc"),
        .mpirun = text_or(options, OPTION_MPIRUN, "mpirun"),
        .environment = options_list(options, OPTION_ENV),
        .names_network = options_has(options, OPTION_NETWORK),
    };
    session->title = alloc_format("clusrun tune --hpl %s", setup->launcher.program);
    struct manifest request = {.verb = call->verb->name,
                               .title = session->title,
                               .nodes = session->nodes,
                               .node_count = session->node_count};
    struct tune_options asked;
    if (!(setup->run = run_new(call, &request, err)) || !tune_options_read(options, &asked, err))
        return false;
    setup->fanout = rollout_from_options(options).fanout;
    setup->tuning = tuning_new(&asked, session->nodes, session->node_count, err);
    struct action action = {.type = &command_action,
                            .command = command_from_options(options, session->title)};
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

static void add_plan(struct buffer *out, const struct session *session)
{
    const struct tune_options *options = &session->setup.tuning->options;
    char *nodes = tuning_fold_active(session->setup.tuning);
    buffer_format(out, "nodes: %s (%zu)\nhpl: ", nodes, session->node_count);
    visible_text(out, session->setup.launcher.program);
    buffer_add_text(out, "\nmpirun: ");
    visible_text(out, session->setup.launcher.mpirun);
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

static void warn(const struct session *session)
{
    uint64_t budget = session->setup.tuning->options.budget;
    char *nodes = tuning_fold_active(session->setup.tuning);
    char *span = budget ? alloc_format("for up to %.12gs", (double)budget / 1000)
                        : alloc_text("with no time limit");
    notice("warning: %s will be fully loaded, cores and memory, %s; other work there will suffer, "
           "and will spoil the result",
           nodes, span);
    free(span);
    free(nodes);
}

static void show(const struct session *session)
{
    const struct tuning *tuning = session->setup.tuning;
    const struct trial *best = tuning_best(tuning);
    const char *format = text_or(session->options, OPTION_TUNE_FORMAT, "text");
    bool is_text = strcmp(format, "text") == 0;
    json_t *outcome = outcome_json(tuning, run_manifest(session->setup.run)->run_id,
                                   session->setup.launcher.program);
    struct buffer out = {0};
    if (is_text)
        outcome_add_text(&out, tuning);
    if (strcmp(format, "html") == 0)
        tuning_page(&out, outcome);
    if (strcmp(format, "json") == 0) {
        json_write(&out, json_incref(outcome), 0);
        buffer_add_byte(&out, '\n');
    }
    if (best && (strcmp(format, "dat") == 0 || (is_text && !run_directory(session->setup.run)))) {
        buffer_add_text(&out, is_text ? "\n" : "");
        hpl_dat_write(&out, best->problem, &tuning->options.start.method);
    }
    (void)fputs(buffer_text(&out), stdout);
    (void)fflush(stdout); /* main finds a failure */
    buffer_free(&out);
    json_decref(outcome);
}

static int carry_out(struct session *session, struct error *err)
{
    struct tune_setup *setup = &session->setup;
    if (run_directory(session->setup.run) &&
        !extra_files_check_room(run_directory(session->setup.run), "tune", err))
        return STATUS_NOT_STORED;
    warn(session);
    struct buffer question = {0};
    add_plan(&question, session);
    buffer_add_text(&question, "Load these nodes?");
    run_expect_rounds(setup->run);
    int status = run_ask(setup->run, question.data, err) ? run_open_record(setup->run, err)
                                                         : STATUS_BAD_INPUT;
    buffer_free(&question);
    if (status != STATUS_OK)
        return status;

    struct round_end end = tune_rounds(setup);
    show(session);
    if (record_directory(run_record(setup->run)) && !end.store_failed)
        notice("%s" TUNED_PAGE " and " TUNED_RESULT " are in %s",
               tuning_best(setup->tuning) ? TUNED_INPUT ", " : "",
               record_directory(run_record(setup->run)));
    if (setup->tuning->error)
        error_set(err, "the tuning ended early: %s", setup->tuning->error);
    return run_status(end, tuning_is_flawless(setup->tuning) ? STATUS_OK : STATUS_NODES_FAILED);
}

static json_t *describe_plan(const struct session *session)
{
    const struct tune_options *options = &session->setup.tuning->options;
    json_t *nodes = json_array();
    for (size_t i = 0; i < session->node_count; i++)
        json_array_append_new(nodes, json_string(session->nodes[i].name));
    json_t *steps = json_array();
    for (size_t i = 0; i < options->steps.count; i++)
        json_array_append_new(steps,
                              json_string(step_name((enum tuning_step)options->steps.values[i])));
    json_t *object = json_object();
    json_put(object, "nodes", nodes);
    json_put_text(object, "hpl", session->setup.launcher.program);
    json_put_text(object, "mpirun", session->setup.launcher.mpirun);
    json_put(object, "steps", steps);
    return object;
}

static int dry_run(const struct session *session)
{
    if (dry_run_wants_json(session->options, OPTION_TUNE_FORMAT)) {
        dry_run_print_json(describe_plan(session));
        return STATUS_OK;
    }
    struct buffer plan = {0};
    add_plan(&plan, session);
    (void)fputs(plan.data, stdout);
    buffer_free(&plan);
    return STATUS_OK;
}

static int run(const struct invocation *call, struct error *err)
{
    struct session session = {.options = call->options};
    int status = STATUS_BAD_INPUT;
    if (prepare(&session, call, err))
        status = options_has(call->options, OPTION_DRY_RUN) ? dry_run(&session)
                                                            : carry_out(&session, err);
    run_free(session.setup.run);
    tuning_free(session.setup.tuning);
    free(session.title);
    free(session.nodes);
    selection_free(session.selection);
    return status;
}

static void refuse_resume(const char *run_id, struct error *err)
{
    error_set(err, "a tuning is not resumed; go on from it with 'clusrun tune --from %s'", run_id);
}

const struct verb tune_verb = {
    .name = "tune",
    .bit = FOR_TUNE,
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
    .report_html = tune_report,
    .refuse_resume = refuse_resume,
    .visit_attempts = tuned_visit_attempts,
};
