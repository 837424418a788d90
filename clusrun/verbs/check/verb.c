#include "clusrun/cli/conflicts.h"
#include "clusrun/model/json.h"
#include "clusrun/run/dry_run.h"
#include "clusrun/run/from_options.h"
#include "clusrun/run/run.h"
#include "clusrun/run/select.h"
#include "clusrun/sink/screen.h"
#include "clusrun/verbs/check/action.h"
#include "clusrun/verbs/check/library.h"
#include "clusrun/verbs/check/report.h"
#include "clusrun/verbs/check/textfile.h"
#include "common/alloc.h"
#include "common/notice.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

/* A round of checks is no run: it has no record, so `resume` and @last never see it. */
struct checkup {
    const struct options *options;
    const char *output; /* a file, or NULL */
    struct strlist sources;
    struct suite *suite;
    struct selection *selection;
    struct board *board;
    struct view view;
    struct run *run;
    enum grade worst; /* of any round */
    struct error *err;
};

/* Those beside nagios, the default. */
static const struct format {
    const char *name;
    void (*add)(struct buffer *out, const struct board *board);
    bool is_document; /* one cannot follow another in a stream */
} formats[] = {
    {"json", report_json, false},
    {"prometheus", report_prometheus, true},
    {"junit", report_junit, true},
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

static const struct format *format_of(const struct checkup *checkup)
{
    const char *name = options_text(checkup->options, OPTION_CHECK_FORMAT);
    for (size_t i = 0; name && i < COUNT_OF(formats); i++)
        if (strcmp(name, formats[i].name) == 0)
            return &formats[i];
    return NULL;
}

static bool check_format(const struct checkup *checkup, struct error *err)
{
    const struct format *format = format_of(checkup);
    if (!format || !format->is_document || checkup->output ||
        !options_has(checkup->options, OPTION_EVERY))
        return true;
    return error_set(err,
                     "with --every, --format %s needs --output FILE, which each round replaces",
                     format->name);
}

static bool check_output(const struct checkup *checkup, struct error *err)
{
    struct stat output;
    struct stat source;
    for (size_t i = 0; i < checkup->sources.count && stat(checkup->output, &output) == 0; i++)
        if (stat(checkup->sources.items[i], &source) == 0 && source.st_dev == output.st_dev &&
            source.st_ino == output.st_ino)
            return error_set(err, "--output %s would replace the checks", checkup->output);
    return textfile_probe(checkup->output, err);
}

static bool read_checks(struct checkup *checkup, const struct invocation *call, struct error *err)
{
    if (!call->arguments.count)
        return error_set(err, "no checks were named; try 'clusrun check -a base', or name a file");
    checkup->suite = library_load(&call->arguments, &checkup->sources, err);
    for (size_t i = 0; options_has(call->options, OPTION_VERBOSE) && i < checkup->sources.count;
         i++)
        notice("checks: %s", checkup->sources.items[i]);
    return checkup->suite && (!checkup->output || check_output(checkup, err));
}

/* Everything that can be found wrong without connecting. */
static bool prepare(struct checkup *checkup, const struct invocation *call, struct error *err)
{
    if (!conflicts_check(call->options, err) || !check_format(checkup, err) ||
        !read_checks(checkup, call, err))
        return false;
    checkup->selection = select_nodes(call, UNSELECTED_ASKS, err);
    if (!checkup->selection)
        return false;
    struct manifest request = {.nodes = selection_nodes(checkup->selection),
                               .node_count = selection_count(checkup->selection)};
    checkup->run = run_new(call, &request, err);
    checkup->board = checkup->run ? board_new(checkup->suite, checkup->selection, err) : NULL;
    return checkup->board &&
           run_prepare_action(
               checkup->run,
               check_action(checkup->board, command_from_options(call->options, NULL)), err);
}

static void print_and_free(struct buffer *text)
{
    (void)fwrite(buffer_text(text), 1, text->size, stdout);
    buffer_free(text);
}

static json_t *describe_check(const struct board *board, size_t index)
{
    const struct check *check = suite_check(board_suite(board), index);
    json_t *nodes = json_array();
    for (size_t rank = 0; rank < board_size(board); rank++)
        if (board_finding(board, rank, index))
            json_array_append_new(nodes, json_string(board_node_name(board, rank)));
    json_t *object = json_object();
    json_put_text(object, "check", check->name);
    json_put(object, "nodes", nodes);
    json_put_text(object, "command", check->run);
    json_put_text(object, "severity", grade_name(check->severity));
    return object;
}

static int dry_run(const struct checkup *checkup)
{
    struct buffer out = {0};
    if (dry_run_wants_json(checkup->options, OPTION_CHECK_FORMAT))
        for (size_t i = 0; i < suite_count(checkup->suite); i++)
            dry_run_print_json(describe_check(checkup->board, i));
    else
        report_plan(&out, checkup->board);
    print_and_free(&out);
    return GRADE_OK;
}

static bool store(const struct checkup *checkup)
{
    const struct format *format = format_of(checkup);
    struct buffer text = {0};
    if (format)
        format->add(&text, checkup->board);
    else
        report_nagios(&text, checkup->board,
                      (struct report_style){.complete = checkup->view.verbose});
    bool ok = textfile_write(checkup->output, &text, checkup->err);
    buffer_free(&text);
    return ok;
}

static void announce_round(size_t number)
{
    char when[32] = "";
    struct tm parts;
    if (localtime_r(&(time_t){time(NULL)}, &parts))
        (void)strftime(when, sizeof when, "%Y-%m-%d %H:%M:%S", &parts);
    notice("round %zu, %s", number, when);
}

static void show(const struct checkup *checkup, size_t number)
{
    const struct view *view = &checkup->view;
    const struct format *format = checkup->output ? NULL : format_of(checkup);
    struct report_style style = {
        .colored = screen_wants_color(view, STDOUT_FILENO),
        .changes_only = number > 1 && !options_has(checkup->options, OPTION_SHOW_UNCHANGED),
        .complete = view->verbose,
    };
    struct buffer out = {0};
    if (format) {
        format->add(&out, checkup->board);
    } else if (!style.changes_only || board_score(checkup->board).has_changes) {
        if (options_has(checkup->options, OPTION_EVERY))
            announce_round(number);
        report_nagios(&out, checkup->board, style);
    }
    print_and_free(&out);
}

static struct round_end check_round(void *self, size_t number)
{
    struct checkup *checkup = self;
    struct tally *tally =
        tally_new(selection_nodes(checkup->selection), selection_count(checkup->selection));
    board_open(checkup->board);
    struct round_end end = run_round(checkup->run, false, (struct sink){0}, tally);
    board_close(checkup->board, tally);
    enum grade grade = board_score(checkup->board).grade;
    checkup->worst = grade > checkup->worst ? grade : checkup->worst;

    /* A round that was cut short by hand must not page anyone. */
    if (!end.signal && checkup->output && !store(checkup)) {
        end.store_failed = true;
        (void)refuse(checkup->err);
    }
    if (!end.signal || number == 1)
        show(checkup, number);
    end.store_failed |= fflush(stdout) != 0 || ferror(stdout);
    return end;
}

static int carry_out(struct checkup *checkup, struct error *err)
{
    if (options_has(checkup->options, OPTION_DRY_RUN))
        return dry_run(checkup);
    if (!run_ask(checkup->run, "", err))
        return refuse(err);
    *err = (struct error){0}; /* a step that succeeded may have tried something in vain */
    checkup->err = err;
    struct round_end end = run_repeat(checkup->run, check_round, checkup);
    if (end.signal)
        return STATUS_SIGNAL_BASE + end.signal;
    return (int)(end.store_failed ? GRADE_UNKNOWN : checkup->worst);
}

static int run(const struct invocation *call, struct error *err)
{
    const char *output = options_text(call->options, OPTION_OUTPUT);
    struct checkup checkup = {.options = call->options,
                              .output = output && strcmp(output, "-") != 0 ? output : NULL,
                              .view = view_from_options(call->options)};
    int status = prepare(&checkup, call, err) ? carry_out(&checkup, err) : refuse(err);
    run_free(checkup.run);
    board_free(checkup.board);
    selection_free(checkup.selection);
    suite_free(checkup.suite);
    strlist_free(&checkup.sources);
    return status;
}

const struct verb check_verb = {
    .name = "check",
    .option_sets = FOR_CHECK,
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
