#include "clusrun/cli/verb.h"
#include "clusrun/run/showing.h"
#include "clusrun/verbs/report/since.h"
#include "common/notice.h"

#include <string.h>

static int show(const struct invocation *call, struct past_run *run, struct error *err)
{
    if (options_has(call->options, OPTION_REPORT_SINCE))
        return report_since(call->options, run, err);
    const struct verb *verb = verb_find(call->verbs, past_run_manifest(run)->verb);
    const char *format = options_text(call->options, OPTION_FORMAT);
    if (verb && verb->report_html && format && strcmp(format, "html") == 0)
        return verb->report_html(run, err);
    struct showing *showing = showing_new(call->options, run, false, err);
    if (showing && past_run_in_progress(run))
        notice("it is still in progress");
    int status = showing ? showing_finish(showing, run, err) : STATUS_BAD_INPUT;
    showing_free(showing);
    return status;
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
                   "run. The exit status is that run's, 3 if its output is not whole, or 4 if it\n"
                   "has not ended. With --since, only the nodes whose outcome or output differs\n"
                   "are shown; the run's own name there means the one before it of that name.\n",
    .examples = "  clusrun report\n"
                "  clusrun report -b\n"
                "  clusrun report packages --since packages --format diff\n"
                "  clusrun report --format html /shared/logs > /shared/logs/report.html\n"
                "  clusrun report --format json /shared/logs | jq -r .node\n",
    .most_arguments = 1,
    .run = report,
};
