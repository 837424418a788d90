#include "clusrun/cli/job_options.h"
#include "clusrun/cli/tune_report.h"
#include "clusrun/cli/verb.h"
#include "clusrun/record/run.h"
#include "clusrun/sink/steps.h"
#include "common/alloc.h"
#include "common/notice.h"

#include <errno.h>
#include <signal.h>

static void introduce(const struct run *run, const struct job *job)
{
    if (!job->view.no_summary)
        notice("run %s by %s on %s: %s", job->run_id, run_origin(run)->user, run_origin(run)->host,
               job->command.text);
    if (!job->view.no_summary && !job->outputdir)
        notice("it had no --outputdir, so only its results were kept");
    if (run_in_progress(run))
        notice("it is still in progress, so unfinished nodes read as lost or skipped");
}

static int show(const struct options *options, struct run *run, struct error *err)
{
    if (tune_report_is_wanted(options, run))
        return tune_report(run, err);
    struct job job = *run_job(run);
    struct sink sinks[2];
    job.view = view_from_options(options);
    if (!format_open_for_steps(&job, STANDARD_CONSOLE, &sinks[0], err))
        return STATUS_BAD_INPUT;
    sinks[1] = summary_open(&job, STANDARD_CONSOLE, run_directory(run));
    introduce(run, &job);
    bool shown = run_replay(run, sinks, COUNT_OF(sinks), err);
    for (size_t i = 0; i < COUNT_OF(sinks); i++)
        sink_free(sinks[i]);

    if (!shown && err->code == EPIPE) {
        *err = (struct error){0};
        return STATUS_SIGNAL_BASE + SIGPIPE;
    }
    if (shown && tally_lacks_output(run_tally(run)) && job.view.no_summary)
        notice("some of the output is not whole: the summary says which");
    return shown && !tally_lacks_output(run_tally(run))
               ? status_from_options(options, run_tally(run))
               : STATUS_NOT_STORED;
}

static int report(const struct invocation *call, struct error *err)
{
    struct run *run = run_open(call->arguments.count ? call->arguments.items[0] : NULL, err);
    int status = run ? show(call->options, run, err) : STATUS_BAD_INPUT;
    run_free(run);
    return status;
}

const struct verb report_verb = {
    .name = "report",
    .bit = FOR_REPORT,
    .summary = "show an earlier run again, in any format",
    .usage = "[options] [RUN]",
    .description = "Shows an earlier run's results, and its output if it had an output directory.\n"
                   "RUN is a run id or an output directory; the default is the last run. Nothing\n"
                   "is run. The exit status is that run's, or 3 if its output is not whole.\n",
    .examples = "  clusrun report\n"
                "  clusrun report -b\n"
                "  clusrun report --format html /shared/logs > /shared/logs/report.html\n"
                "  clusrun report --format json /shared/logs | jq -r .node\n",
    .most_arguments = 1,
    .run = report,
};
