#include "clusrun/cli/conflicts.h"
#include "clusrun/run/dry_run.h"
#include "clusrun/run/from_options.h"
#include "clusrun/run/run.h"
#include "clusrun/run/select.h"
#include "clusrun/sink/changes.h"
#include "clusrun/sink/screen.h"
#include "clusrun/verbs/check/action.h"
#include "clusrun/verbs/check/library.h"
#include "clusrun/verbs/check/report.h"
#include "clusrun/verbs/check/textfile.h"
#include "common/alloc.h"
#include "common/notice.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* The formats other than nagios, which is the default. */
static const struct report_format {
    const char *name;
    void (*add)(struct buffer *out, const struct matrix *matrix);
    bool is_document; /* one cannot follow another in a stream */
} formats[] = {
    {"json", report_json, false},
    {"prometheus", report_prometheus, true},
    {"junit", report_junit, true},
};

/* It opens no record, so `resume` and @last never see it. */
struct check_run {
    const struct options *options;
    const struct report_format *format; /* NULL for nagios */
    const char *output;                 /* a file, or NULL */
    struct error *err;

    struct strlist sources; /* where the checks came from */
    struct suite *suite;
    struct selection *selection;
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

static bool choose_format(struct check_run *checks, struct error *err)
{
    const char *name = options_text(checks->options, OPTION_CHECK_FORMAT);
    for (size_t i = 0; name && i < COUNT_OF(formats); i++)
        if (strcmp(name, formats[i].name) == 0)
            checks->format = &formats[i];
    if (!checks->format || !checks->format->is_document || checks->output ||
        !options_has(checks->options, OPTION_EVERY))
        return true;
    return error_set(
        err, "with --every, --format %s needs --output FILE, which each round replaces", name);
}

static bool check_output(const struct check_run *checks, struct error *err)
{
    struct stat output;
    struct stat source;
    for (size_t i = 0; i < checks->sources.count && stat(checks->output, &output) == 0; i++)
        if (stat(checks->sources.items[i], &source) == 0 && source.st_dev == output.st_dev &&
            source.st_ino == output.st_ino)
            return error_set(err, "--output %s would replace the checks", checks->output);
    return textfile_probe(checks->output, err);
}

static bool read_checks(struct check_run *checks, const struct invocation *call, struct error *err)
{
    if (!call->arguments.count)
        return error_set(err, "no checks were named; try 'clusrun check -a base', or name a file");
    checks->suite = library_load(&call->arguments, call->options, NULL, &checks->sources, err);
    for (size_t i = 0; options_has(call->options, OPTION_VERBOSE) && i < checks->sources.count; i++)
        notice("checks: %s", checks->sources.items[i]);
    return checks->suite && (!checks->output || check_output(checks, err));
}

/* Finds all that can be wrong without connecting. */
static bool prepare(struct check_run *checks, const struct invocation *call, struct error *err)
{
    if (!conflicts_check(call->options, err) || !choose_format(checks, err) ||
        !read_checks(checks, call, err))
        return false;
    checks->selection = select_nodes(call, UNSELECTED_ASKS, err);
    if (!checks->selection || !selection_count(checks->selection))
        return checks->selection != NULL;
    struct manifest request = {.nodes = selection_nodes(checks->selection),
                               .node_count = selection_count(checks->selection)};
    checks->run = run_new(call, &request, err);
    if (!checks->run)
        return false;
    checks->matrix =
        matrix_new(run_manifest(checks->run)->run_id, checks->suite, checks->selection, err);
    if (!checks->matrix)
        return false;
    struct command command = command_from_options(call->options, NULL);
    return run_prepare_action(checks->run, check_action(checks->matrix, command), err);
}

static void print_and_free(struct buffer *text)
{
    (void)fwrite(buffer_text(text), 1, text->size, stdout);
    buffer_free(text);
}

static int dry_run(const struct check_run *checks)
{
    struct buffer out = {0};
    if (dry_run_wants_json(checks->options, OPTION_CHECK_FORMAT))
        for (size_t i = 0; i < suite_count(checks->suite); i++)
            dry_run_print_json(report_plan_json(checks->matrix, i));
    else
        report_plan(&out, checks->matrix);
    print_and_free(&out);
    return GRADE_OK;
}

static bool store(const struct check_run *checks)
{
    struct report_style style = {.complete = options_has(checks->options, OPTION_VERBOSE)};
    struct buffer text = {0};
    if (checks->format)
        checks->format->add(&text, checks->matrix);
    else
        report_nagios(&text, checks->matrix, style);
    bool ok = textfile_write(checks->output, &text, checks->err);
    buffer_free(&text);
    return ok;
}

/* With --output the format is for the file, and stdout gets the nagios one. */
static void show(const struct check_run *checks, size_t number)
{
    struct view view = view_from_options(checks->options);
    struct report_style style = {
        .colored = screen_wants_color(&view, STDOUT_FILENO),
        .changes_only = number > 1 && !options_has(checks->options, OPTION_SHOW_UNCHANGED),
        .complete = view.verbose,
    };
    struct buffer out = {0};
    if (checks->format && !checks->output) {
        checks->format->add(&out, checks->matrix);
    } else if (!style.changes_only || matrix_score(checks->matrix).has_changes) {
        if (options_has(checks->options, OPTION_EVERY))
            changes_announce_round(number, time(NULL));
        report_nagios(&out, checks->matrix, style);
    }
    print_and_free(&out);
}

static struct round_end check_round(void *self, size_t number)
{
    struct check_run *checks = self;
    struct round_end end =
        run_round(checks->run, false, (struct sink){0}, matrix_begin_round(checks->matrix));
    matrix_end_round(checks->matrix);
    enum grade grade = matrix_score(checks->matrix).grade;
    checks->worst = grade_is_worse(grade, checks->worst) ? grade : checks->worst;

    /* A round that a signal has cut short is not stored, since it would raise an alarm. */
    if (!end.signal && checks->output && !store(checks)) {
        end.store_failed = true;
        (void)refuse(checks->err);
    }
    if (!end.signal || number == 1)
        show(checks, number);
    end.store_failed |= fflush(stdout) != 0 || ferror(stdout);
    return end;
}

static int perform(struct check_run *checks, struct error *err)
{
    if (!selection_count(checks->selection))
        return GRADE_OK;
    if (options_has(checks->options, OPTION_DRY_RUN))
        return dry_run(checks);
    if (!run_ask(checks->run, "", err))
        return refuse(err);
    *err = (struct error){0}; /* main would print what a call that succeeded has left here */
    struct round_end end = run_repeat(checks->run, check_round, checks);
    if (end.signal)
        return STATUS_SIGNAL_BASE + end.signal;
    return (int)(end.store_failed ? GRADE_UNKNOWN : checks->worst);
}

static int run(const struct invocation *call, struct error *err)
{
    const char *output = options_text(call->options, OPTION_OUTPUT);
    struct check_run checks = {.options = call->options,
                               .output = output && strcmp(output, "-") != 0 ? output : NULL,
                               .err = err};
    int status = prepare(&checks, call, err) ? perform(&checks, err) : refuse(err);
    run_free(checks.run);
    matrix_free(checks.matrix);
    selection_free(checks.selection);
    suite_free(checks.suite);
    strlist_free(&checks.sources);
    return status;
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
                "  clusrun check -a --format prometheus --output /var/lib/metrics/site.prom site\n",
    .most_arguments = SIZE_MAX,
    .run = run,
    .refuse = refuse,
};
