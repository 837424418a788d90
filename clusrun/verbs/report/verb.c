#include "clusrun/cli/verb.h"
#include "clusrun/record/past_run.h"
#include "clusrun/run/from_options.h"
#include "clusrun/sink/sweep_format.h"
#include "common/alloc.h"
#include "common/notice.h"

#include <errno.h>
#include <signal.h>
#include <string.h>

static void introduce(const struct past_run *run, const struct view *view)
{
    const struct manifest *manifest = past_run_manifest(run);
    if (!view->no_summary)
        notice("run %s by %s on %s: %s", manifest->run_id, past_run_origin(run)->user,
               past_run_origin(run)->host, manifest->title);
    if (!view->no_summary && manifest->note)
        notice("note: %s", manifest->note);
    if (!view->no_summary && !manifest->outputdir)
        notice("it had no --outputdir, so only its results were kept");
    if (past_run_in_progress(run))
        notice("it is still in progress, so unfinished nodes read as lost or skipped");
}

static int show(const struct invocation *call, struct past_run *run, struct error *err)
{
    const struct options *options = call->options;
    const struct manifest *manifest = past_run_manifest(run);
    const struct verb *verb = verb_find(call->verbs, manifest->verb);
    const char *format = options_text(options, OPTION_FORMAT);
    if (verb && verb->report_html && format && strcmp(format, "html") == 0)
        return verb->report_html(run, err);
    struct display display = {.view = view_from_options(options),
                              .run_id = manifest->run_id,
                              .title = manifest->title,
                              .steps = &manifest->steps,
                              .nodes = manifest->nodes,
                              .node_count = manifest->node_count};
    struct sink sinks[2];
    if (!sweep_format_open(&display, &manifest->sweep, NULL, &sinks[0], err))
        return STATUS_BAD_INPUT;
    sinks[1] = summary_open(&display.view, STANDARD_CONSOLE, past_run_directory(run));
    introduce(run, &display.view);
    bool shown = past_run_replay(run, sinks, COUNT_OF(sinks), err);
    for (size_t i = 0; i < COUNT_OF(sinks); i++)
        sink_free(sinks[i]);

    if (!shown && err->code == EPIPE) {
        *err = (struct error){0};
        return STATUS_SIGNAL_BASE + SIGPIPE;
    }
    if (shown && tally_lacks_output(past_run_tally(run)) && display.view.no_summary)
        notice("some of the output is not whole: the summary says which");
    return shown && !tally_lacks_output(past_run_tally(run))
               ? status_from_options(options, past_run_tally(run))
               : STATUS_NOT_STORED;
}

static int report(const struct invocation *call, struct error *err)
{
    struct past_run *run =
        past_run_open(call->arguments.count ? call->arguments.items[0] : NULL, err);
    int status = run ? show(call, run, err) : STATUS_BAD_INPUT;
    past_run_free(run);
    return status;
}

const struct verb report_verb = {
    .name = "report",
    .option_sets = FOR_REPORT,
    .summary = "show an earlier run again, in any format",
    .usage = "[options] [RUN]",
    .description = "Shows an earlier run's results, and its output if it had --name or -d. RUN is\n"
                   "an id, a name or an output directory; the default is the last run. Nothing is\n"
                   "run. The exit status is that run's, or 3 if its output is not whole.\n",
    .examples = "  clusrun report\n"
                "  clusrun report -b\n"
                "  clusrun report --format html /shared/logs > /shared/logs/report.html\n"
                "  clusrun report --format json /shared/logs | jq -r .node\n",
    .most_arguments = 1,
    .run = report,
};
