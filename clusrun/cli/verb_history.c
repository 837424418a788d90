#include "clusrun/cli/verb.h"
#include "clusrun/model/json.h"
#include "clusrun/model/summary.h"
#include "clusrun/record/history.h"
#include "clusrun/record/run.h"
#include "common/notice.h"
#include "common/visible.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#define ROW_FORMAT "%-24s  %-16s  %-20s  "

enum {
    DEFAULT_LIMIT = 20
};

static void add_row(struct buffer *out, const struct run *run)
{
    char started[32] = "";
    struct tm parts;
    time_t seconds = run_origin(run)->started / 1000;
    if (localtime_r(&seconds, &parts))
        (void)strftime(started, sizeof started, "%Y-%m-%d %H:%M", &parts);

    struct buffer result = {0};
    if (run_in_progress(run))
        buffer_add_text(&result, "in progress");
    else
        summary_add_counts(&result, run_tally(run));
    buffer_format(out, ROW_FORMAT, run_job(run)->run_id, started, buffer_text(&result));
    visible_text(out, run_job(run)->command.text);
    buffer_free(&result);
}

static void add_object(struct buffer *out, const struct run *run)
{
    const struct job *job = run_job(run);
    json_t *states = json_object();
    for (enum state state = 0; state < STATE_COUNT; state++)
        json_put(states, state_name(state),
                 json_integer((json_int_t)tally_count(run_tally(run), state)));

    json_t *object = json_object();
    json_put_text(object, "run", job->run_id);
    json_put_time(object, "started", run_origin(run)->started);
    json_put_text(object, "user", run_origin(run)->user);
    json_put_text(object, "host", run_origin(run)->host);
    json_put_text(object, "command", job->command.text);
    json_put_text(object, "outputdir", job->outputdir);
    json_put(object, "nodes", json_integer((json_int_t)job->node_count));
    if (job->sweep.count)
        json_put(object, "steps", json_integer((json_int_t)job->sweep.count));
    json_put(object, "states", states);
    json_put(object, "in_progress", json_boolean(run_in_progress(run)));
    json_write(out, object, JSON_ENSURE_ASCII);
}

/* One damaged record must not hide the others. One with no run.json yet is no run at all. */
static bool print_run(const char *run_id, bool as_json)
{
    struct error fault;
    struct run *run = run_open_in_history(run_id, &fault);
    if (!run) {
        if (fault.code != ENOENT)
            notice("%s", fault.text);
        return false;
    }
    struct buffer line = {0};
    (as_json ? add_object : add_row)(&line, run);
    (void)puts(buffer_text(&line));
    buffer_free(&line);
    run_free(run);
    return true;
}

static int history(const struct invocation *call, struct error *err)
{
    const char *format = options_text(call->options, OPTION_HISTORY_FORMAT);
    bool as_json = format && strcmp(format, "json") == 0;
    uint64_t limit = options_number(call->options, OPTION_HISTORY_LIMIT, DEFAULT_LIMIT);
    struct strlist ids = {0};
    if (!history_list(&ids, err))
        return STATUS_BAD_INPUT;

    if (ids.count && !as_json)
        (void)printf(ROW_FORMAT "COMMAND\n", "RUN", "STARTED", "RESULT");
    size_t next = 0;
    for (uint64_t shown = 0; next < ids.count && (!limit || shown < limit) && !ferror(stdout);)
        shown += print_run(ids.items[next++], as_json);

    (void)fflush(stdout);
    if (next < ids.count && !ferror(stdout) && !options_has(call->options, OPTION_HISTORY_LIMIT))
        notice("%zu more in the history: --limit 0 lists all", ids.count - next);
    strlist_free(&ids);
    return STATUS_OK;
}

const struct verb history_verb = {
    .name = "history",
    .bit = FOR_HISTORY,
    .summary = "list your earlier runs",
    .usage = "[options]",
    .description = "Lists your runs of the last 90 days, newest first. `report` and `resume` take\n"
                   "the ids in the first column.\n",
    .examples = "  clusrun history\n"
                "  clusrun history --limit 1 --format json\n",
    .ignores_defaults = true,
    .run = history,
};
