#include "clusrun/cli/conflicts.h"
#include "clusrun/run/dry_run.h"
#include "clusrun/run/from_options.h"
#include "clusrun/run/select.h"
#include "clusrun/run/title.h"
#include "clusrun/verbs/check/action.h"
#include "clusrun/verbs/check/destinations.h"
#include "clusrun/verbs/check/library.h"
#include "clusrun/verbs/check/on_fail.h"
#include "clusrun/verbs/check/recording.h"
#include "clusrun/verbs/check/report.h"
#include "common/alloc.h"
#include "common/notice.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct check_run {
    const struct invocation *call;
    const struct options *options;
    struct manifest request; /* it has no nodes until they are selected, unless this is a rerun */
    bool is_rerun;
    struct error *err;

    struct destinations *destinations;
    struct suite *suite;
    struct strlist sources; /* the suite's files */
    struct selection *selection;
    struct since *since;
    struct matrix *matrix;
    struct run *run;
    enum grade worst; /* of any round */
};

/* Nagios reads only stdout. On a terminal, main's message on stderr says it already. */
static int refuse(const struct error *err)
{
    struct buffer line = {0};
    report_unusable(&line, err->text);
    if (!isatty(STDOUT_FILENO) || !isatty(STDERR_FILENO))
        (void)fputs(line.data, stdout);
    buffer_free(&line);
    return GRADE_UNKNOWN;
}

static bool check_options(struct options *options, struct error *err)
{
    /* In the config these are meant for other runs: they would record every check, or drain. */
    static const enum option_id never_defaults[] = {OPTION_OUTPUTDIR, OPTION_ON_FAIL};
    for (size_t i = 0; i < COUNT_OF(never_defaults); i++)
        if (!options_is_given(options, never_defaults[i]))
            options_switch_off(options, never_defaults[i]);
    if (options_has(options, OPTION_ON_FAIL) && options_has(options, OPTION_EVERY))
        return error_set(err, "--on-fail cannot be used with --every; repeat the check with cron");
    return conflicts_check(options, err);
}

static bool read_checks(struct check_run *checks, struct error *err)
{
    if (!checks->request.arguments.count)
        return error_set(err, "no checks were named; try 'clusrun check -a base', or name a file");
    struct strlist *sources = &checks->sources;
    checks->suite = library_load(&checks->request.arguments, checks->options, NULL, sources, err);
    for (size_t i = 0; options_has(checks->options, OPTION_VERBOSE) && i < sources->count; i++)
        notice("checks: %s", sources->items[i]);
    return checks->suite != NULL;
}

static bool has_typed_selection(const struct options *options)
{
    for (enum option_id id = 0; id < OPTION_COUNT; id++)
        if (option_spec(id)->section == SECTION_SELECT && id != OPTION_ALL &&
            options_has(options, id) && options_is_typed(options, id))
            return true;
    return false;
}

/* Among only the nodes that had failed, the one that has been mended would be the odd one. */
static bool check_comparisons(const struct check_run *checks, struct error *err)
{
    if (!checks->is_rerun || !has_typed_selection(checks->options))
        return true;
    bool keeps_action = options_has(checks->options, OPTION_ON_FAIL) &&
                        options_is_restored(checks->options, OPTION_ON_FAIL) &&
                        checks->request.node_count > 1;
    bool compares = false;
    for (size_t i = 0; i < suite_count(checks->suite); i++) {
        const struct check *check = suite_check(checks->suite, i);
        compares |= check->same || check->outlier.text;
        if (keeps_action && ((check->same && check->severity == GRADE_CRITICAL) ||
                             check->outlier.bounds[GRADE_CRITICAL].text))
            return error_set(
                err,
                "the check '%s' compares the nodes, so among other nodes the run's "
                "--on-fail could act on a good one; give --no-on-fail, or --on-fail again",
                check->name);
    }
    if (compares)
        notice("warning: 'same' and 'outlier' compare only the nodes of this call");
    return true;
}

static bool choose_nodes(struct check_run *checks, struct error *err)
{
    checks->selection = select_nodes(checks->call, UNSELECTED_ASKS, err);
    if (!checks->selection)
        return false;
    checks->request.nodes = selection_nodes(checks->selection);
    checks->request.node_count = selection_count(checks->selection);
    return true;
}

static bool has_value(const struct options *options, enum option_id id, const char *value)
{
    return options_has(options, id) && strcmp(options_text(options, id), value) == 0;
}

/* This comes before the record, which may take the name or the directory from that run. */
static bool read_since(struct check_run *checks, struct error *err)
{
    const char *reference = options_text(checks->options, OPTION_CHECK_SINCE);
    if (!reference)
        return true;
    /* With {run} or {date}, a directory is never that of the check before. */
    bool may_be_first =
        has_value(checks->options, OPTION_NAME, reference) ||
        (has_value(checks->options, OPTION_OUTPUTDIR, reference) && !strchr(reference, '{'));
    checks->since = since_open(reference, may_be_first, err);
    return checks->since != NULL;
}

static bool make_matrix(struct check_run *checks, struct error *err)
{
    const struct manifest *manifest = run_manifest(checks->run);
    struct coverage *coverage = checks->is_rerun
                                    ? coverage_of_run(checks->suite, manifest, checks->call, err)
                                    : coverage_new(checks->suite, manifest->nodes,
                                                   manifest->node_count, checks->selection, err);
    checks->matrix = coverage ? matrix_new(manifest, coverage, checks->since, err) : NULL;
    return checks->matrix != NULL;
}

/* Finds all that can be wrong without connecting. */
static bool prepare(struct check_run *checks, struct error *err)
{
    if (!check_options(checks->call->options, err))
        return false;
    checks->destinations = destinations_new(checks->options, err);
    if (!checks->destinations || !read_checks(checks, err) ||
        (!checks->is_rerun && !choose_nodes(checks, err)))
        return false;
    if (!checks->request.node_count)
        return true;
    checks->run = run_new(checks->call, &checks->request, err);
    if (!checks->run || !on_fail_check(checks->run, checks->options, err) ||
        !check_comparisons(checks, err) || !read_since(checks, err) || !make_matrix(checks, err))
        return false;
    struct command command = command_from_options(checks->options, NULL);
    return run_prepare_action(checks->run, check_action(checks->matrix, command), err) &&
           destinations_probe(checks->destinations, &checks->sources, checks->run, err);
}

static int dry_run(const struct check_run *checks)
{
    struct buffer out = {0};
    if (dry_run_wants_json(checks->options, OPTION_CHECK_FORMAT)) {
        for (size_t i = 0; i < suite_count(checks->suite); i++)
            dry_run_print_json(report_plan_json(checks->matrix, i));
    } else {
        report_plan(&out, checks->matrix);
        on_fail_describe(&out, checks->options);
    }
    (void)fputs(buffer_text(&out), stdout);
    buffer_free(&out);
    return GRADE_OK;
}

/* A round that a signal has cut short goes into no file, since it would raise an alarm. */
static bool store(const struct check_run *checks, size_t number, bool is_whole)
{
    bool ok = !is_whole || destinations_store(checks->destinations, checks->matrix, checks->err);
    if (run_record(checks->run) && (is_whole || number == 1))
        ok &= recording_add_round(checks->run, checks->matrix, is_whole, checks->err);
    return ok;
}

static struct round_end check_round(void *self, size_t number)
{
    struct check_run *checks = self;
    struct round_end end =
        run_round(checks->run, false, (struct sink){0}, matrix_begin_round(checks->matrix));
    matrix_end_round(checks->matrix);
    enum grade grade = matrix_score(checks->matrix).grade;
    checks->worst = grade_is_worse(grade, checks->worst) ? grade : checks->worst;

    if (!store(checks, number, !end.signal)) {
        end.store_failed = true;
        (void)refuse(checks->err);
    }
    if (!end.signal || number == 1)
        destinations_show(checks->destinations, checks->matrix, number);
    end.store_failed |= fflush(stdout) != 0 || ferror(stdout);
    return end;
}

/* Unless it is asked for, there is no record, so `resume` and @last never see the check. */
static bool wants_record(const struct check_run *checks)
{
    const struct manifest *manifest = run_manifest(checks->run);
    return checks->is_rerun || manifest->name || manifest->note || manifest->outputdir;
}

static int perform(struct check_run *checks, struct error *err)
{
    if (!checks->request.node_count)
        return GRADE_OK;
    if (options_has(checks->options, OPTION_DRY_RUN))
        return dry_run(checks);
    bool repeats = options_has(checks->options, OPTION_EVERY);
    if (repeats)
        run_expect_rounds(checks->run);
    if (!run_ask(checks->run, "", err) ||
        (wants_record(checks) && !recording_open(checks->run, checks->since, err)))
        return refuse(err);
    *err = (struct error){0}; /* main would print what a call that succeeded has left here */
    struct round_end end = run_repeat(checks->run, check_round, checks);
    if (repeats && run_record(checks->run))
        end.store_failed |= !record_close(run_record(checks->run), err);
    if (!end.signal)
        end.signal = on_fail_act(checks->run, checks->options, checks->matrix);
    if (end.signal)
        return STATUS_SIGNAL_BASE + end.signal;
    return (int)(end.store_failed ? GRADE_UNKNOWN : checks->worst);
}

static int carry_out(const struct invocation *call, const struct manifest *request, bool is_rerun,
                     struct error *err)
{
    struct check_run checks = {.call = call,
                               .options = call->options,
                               .request = *request,
                               .is_rerun = is_rerun,
                               .err = err};
    int status = prepare(&checks, err) ? perform(&checks, err) : refuse(err);
    run_free(checks.run);
    matrix_free(checks.matrix);
    since_free(checks.since);
    selection_free(checks.selection);
    suite_free(checks.suite);
    strlist_free(&checks.sources);
    destinations_free(checks.destinations);
    return status;
}

static int run(const struct invocation *call, struct error *err)
{
    char *title = title_of_verb(call->verb->name, &call->arguments, SIZE_MAX);
    struct manifest request = {
        .verb = call->verb->name, .title = title, .arguments = call->arguments};
    int status = carry_out(call, &request, false, err);
    free(title);
    return status;
}

static int rerun(const struct invocation *call, const struct manifest *request, struct error *err)
{
    return carry_out(call, request, true, err);
}

/* Among only the nodes that had failed, `same` and `outlier` would let an odd one pass. */
static void refuse_resume(const char *run_id, struct error *err)
{
    error_set(err, "run %s is a check, which cannot be resumed; `clusrun rerun %s` checks again",
              run_id, run_id);
}

const struct verb check_verb = {
    .name = "check",
    .option_sets = FOR_CHECK | FOR_SUITE,
    .summary = "run health checks, and name the nodes that fail",
    .usage = "[options] FILE|NAME...",
    .description =
        "Runs the checks of a YAML file on each node, over one connection. The NAMEs\n"
        "base, gpu and mpi are built in. The first line and the exit status are those of\n"
        "a Nagios plugin: 0 fine, 1 warning, 2 critical or a node not reached, and 3 for\n"
        "unusable input. The file's keys are in 'man clusrun-check'.\n",
    .examples = "  clusrun check -a base\n"
                "  clusrun check -g GPU gpu mpi\n"
                "  clusrun check -a --every 1m base\n"
                "  clusrun check -a --name health --since health base\n"
                "  clusrun check -a --format prometheus --output /var/lib/metrics/site.prom site\n",
    .most_arguments = SIZE_MAX,
    .run = run,
    .refuse = refuse,
    .rerun = rerun,
    .refuse_resume = refuse_resume,
};
