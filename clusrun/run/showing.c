#include "clusrun/run/showing.h"

#include "clusrun/cli/verb.h"
#include "clusrun/run/from_options.h"
#include "clusrun/sink/news.h"
#include "clusrun/sink/reference.h"
#include "clusrun/sink/sweep_format.h"
#include "common/alloc.h"
#include "common/notice.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>

struct showing {
    const struct options *options;
    struct display display;
    struct sink sinks[3];
    struct replay *replay;
};

static void introduce(const struct past_run *run)
{
    const struct manifest *manifest = past_run_manifest(run);
    const struct origin *origin = past_run_origin(run);
    notice("run %s by %s%s%s on %s: %s", manifest->run_id, origin->person ? origin->person : "",
           origin->person ? " as " : "", origin->user, origin->host, manifest->title);
    if (manifest->note)
        notice("note: %s", manifest->note);
    if (!manifest->outputdir)
        notice("it had no --outputdir, so only its results were kept");
}

struct display showing_display(const struct options *options, const struct past_run *run)
{
    const struct manifest *manifest = past_run_manifest(run);
    return (struct display){.view = view_from_options(options),
                            .run_id = manifest->run_id,
                            .title = manifest->title,
                            .steps = &manifest->steps,
                            .nodes = manifest->nodes,
                            .node_count = manifest->node_count};
}

static struct showing *open_showing(const struct options *options, const struct past_run *first,
                                    bool follows, const struct comparison *since, struct error *err)
{
    const struct sweep *sweep = &past_run_manifest(first)->sweep;
    struct showing *showing = alloc_zeroed(1, sizeof *showing);
    showing->options = options;
    showing->display = showing_display(options, first);
    showing->display.since = since;
    const struct view *view = &showing->display.view;
    if (!reference_load(&showing->display, sweep->count > 0, err) ||
        !sweep_format_open(&showing->display, sweep, NULL, &showing->sinks[0], err)) {
        reference_free(showing->display.against);
        free(showing);
        return NULL;
    }
    showing->sinks[1] = summary_open(view, STANDARD_CONSOLE, past_run_directory(first));
    showing->sinks[2] = follows ? news_open(view, false) : (struct sink){0};
    showing->replay = replay_new(first, showing->sinks, showing->sinks[2].type ? 3 : 2);
    if (!view->no_summary)
        introduce(first);
    return showing;
}

struct showing *showing_new(const struct options *options, const struct past_run *first,
                            bool follows, struct error *err)
{
    return open_showing(options, first, follows, NULL, err);
}

struct showing *showing_since(const struct options *options, const struct past_run *run,
                              const struct comparison *comparison, struct error *err)
{
    return open_showing(options, run, false, comparison, err);
}

void showing_free(struct showing *showing)
{
    if (!showing)
        return;
    for (size_t i = 0; i < COUNT_OF(showing->sinks); i++)
        sink_free(showing->sinks[i]);
    replay_free(showing->replay);
    reference_free(showing->display.against);
    free(showing);
}

struct replay *showing_live_replay(const struct showing *showing)
{
    return format_compares(showing->display.view.format) ? NULL : showing->replay;
}

int showing_fail(struct error *err)
{
    if (err->code != EPIPE)
        return STATUS_NOT_STORED;
    error_dismiss(err);
    return STATUS_SIGNAL_BASE + SIGPIPE;
}

void showing_hint(const struct view *view, const char *run_id, const struct tally *tally)
{
    if (!view->no_summary && tally_count(tally, STATE_RUNNING))
        notice("`clusrun attach %s` follows it to its end", run_id);
}

int showing_finish(struct showing *showing, struct past_run *run, struct error *err)
{
    const struct view *view = &showing->display.view;
    if (!replay_finish(showing->replay, run, err))
        return showing_fail(err);
    error_dismiss(err);
    const struct tally *tally = past_run_tally(run);
    char *messages = view->no_summary ? NULL : past_run_messages(run);
    if (messages)
        notice("its messages from the background are in %s", messages);
    free(messages);
    showing_hint(view, showing->display.run_id, tally);
    if (tally_lacks_output(tally) && view->no_summary)
        notice("some of the output is not whole: the summary says which");
    if (tally_lacks_output(tally))
        return STATUS_NOT_STORED;
    /* Between two batches no node is running, and yet the run has not failed. */
    return past_run_in_progress(run) && tally_status(tally)
               ? STATUS_RUNNING
               : status_from_options(showing->options, tally);
}
