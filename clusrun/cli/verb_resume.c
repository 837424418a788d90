#include "clusrun/cli/conflicts.h"
#include "clusrun/cli/earlier.h"
#include "clusrun/cli/job_options.h"
#include "clusrun/cli/last_run.h"
#include "clusrun/cli/launch.h"
#include "clusrun/cli/preview.h"
#include "clusrun/cli/settings.h"
#include "clusrun/record/tuned.h"
#include "common/alloc.h"
#include "common/notice.h"
#include "hostlists/nodeset.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static bool check_input(const struct options *options, const struct origin *origin,
                        struct error *err)
{
    const char *path = options_text(options, OPTION_STDIN);
    if (!path || options_is_typed(options, OPTION_STDIN))
        return true;
    if (earlier_is_stream(path))
        return error_set(err,
                         "the run read its input from a stream (--stdin %s), which was not kept; "
                         "give the same input again with --stdin FILE or --stdin -",
                         path);
    struct stat status;
    if (stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
        status.st_ctim.tv_sec * 1000 + status.st_ctim.tv_nsec / 1000000 > origin->started)
        return error_set(err,
                         "%s has changed since the run began, so these nodes would get other input "
                         "than the rest; if that is right, give --stdin again",
                         path);
    return true;
}

static void name_nodes(struct strlist *names, const char *before, const char *after)
{
    char *folded = nodeset_fold_names((const char *const *)names->items, names->count);
    if (names->count)
        notice("%s %s%s", before, folded, after);
    free(folded);
    strlist_free(names);
}

static bool is_wanted(const struct result *result, bool include_lost)
{
    return result->state != STATE_OK &&
           (result->is_waiting || include_lost || !result_is_in_doubt(result));
}

/* Returns an array by rank, to free(). */
static bool *choose_nodes(const struct tally *tally, bool include_lost)
{
    bool *wanted = alloc_zeroed(tally_size(tally), sizeof *wanted);
    struct strlist lost = {0};
    struct strlist unstopped = {0};
    for (size_t rank = 0; rank < tally_size(tally); rank++) {
        const struct result *result = tally_result(tally, rank);
        wanted[rank] = is_wanted(result, include_lost);
        if (result->state == STATE_LOST && !wanted[rank])
            strlist_add(&lost, tally_node(tally, rank)->name);
        else if (result->still_running)
            strlist_add(&unstopped, tally_node(tally, rank)->name);
    }
    name_nodes(&lost, "leaving",
               " alone: lost, so the command may have run there; --include-lost runs it again");
    if (include_lost)
        name_nodes(&unstopped, "warning: the earlier command may still be running on",
                   ", where its stop was not confirmed");
    else
        name_nodes(&unstopped, "leaving",
                   " alone: the command may still be running there, as its stop was not "
                   "confirmed; --include-lost runs it again");
    return wanted;
}

/* Returns an array by position, to free(). */
static bool *choose_steps(struct run *run, bool include_lost)
{
    size_t count = run_job(run)->sweep.count;
    bool *wanted = alloc_zeroed(count, sizeof *wanted);
    size_t left_alone = 0;
    for (size_t position = 0, rank = 0; position < count; position++) {
        const struct result *result = run_step(run, position, &rank);
        wanted[position] = is_wanted(result, include_lost);
        left_alone += !wanted[position] && result->state != STATE_OK;
    }
    if (left_alone)
        notice("leaving %zu step%s alone: lost or not confirmed as stopped, so the command may "
               "have run; --include-lost runs it again",
               left_alone, left_alone == 1 ? "" : "s");
    return wanted;
}

static bool check_kind(const struct job *job, const struct options *options, struct error *err)
{
    if (options_has(options, OPTION_EVERY))
        return error_set(err,
                         "run %s repeated its command (--every), so it has nothing to resume: "
                         "start it again",
                         job->run_id);
    return options_has(options, OPTION_SWEEP) == (job->sweep.count > 0) ||
           error_set(err, "the record of run %s disagrees with itself about --sweep", job->run_id);
}

/* Takes the nodes that the config excludes out of `wanted`. */
static bool leave_out_excluded(const struct options *options, const struct job *job, bool *wanted,
                               struct error *err)
{
    bool *allowed = alloc_zeroed(job->node_count, sizeof *allowed);
    memcpy(allowed, wanted, job->node_count * sizeof *allowed);
    struct job whole = *job;
    whole.wanted = NULL;
    bool ok = earlier_apply_exclusions(options, &whole, allowed, err);
    struct strlist excluded = {0};
    for (size_t rank = 0; ok && rank < job->node_count; rank++) {
        if (wanted[rank] && !allowed[rank])
            strlist_add(&excluded, job->nodes[rank].name);
        wanted[rank] = allowed[rank];
    }
    name_nodes(&excluded, "leaving", " out: excluded by the config");
    free(allowed);
    return ok;
}

static size_t count_tasks(const struct job *job)
{
    size_t nodes = preview_node_count(job);
    return job->sweep.count && nodes ? sweep_wanted_count(&job->sweep) : nodes;
}

static int end_with_nothing_to_do(const struct options *options, const struct run *run,
                                  const struct job *job)
{
    const struct tally *tally = run_tally(run);
    notice(tally_status(tally)
               ? "run %s (%.80s): no %s that is left may run, so there is nothing to resume"
               : "run %s (%.80s): every %s is ok, so there is nothing to resume",
           job->run_id, job->command.text, job->sweep.count ? "step" : "node");
    return tally_lacks_output(tally) ? STATUS_NOT_STORED : status_from_options(options, tally);
}

static void announce(const struct options *options, const struct job *job)
{
    struct strlist waiting = {0};
    for (size_t rank = 0; rank < job->node_count; rank++)
        if (job->wanted[rank] && job->earlier[rank].is_waiting)
            strlist_add(&waiting, job->nodes[rank].name);
    if (!options_has(options, OPTION_DRY_RUN))
        notice("resuming run %s on %zu of %zu %ss: %s", job->run_id, count_tasks(job),
               job->sweep.count ? job->sweep.count : job->node_count,
               job->sweep.count ? "step" : "node", job->command.text);
    name_nodes(&waiting, "the command has run on", ", so only the wait goes on there");
}

/* `wanted` is the job's. */
static int go_on(const struct invocation *call, struct run *run, const struct job *job,
                 bool *wanted, struct error *err)
{
    struct options *options = call->options;
    if (count_tasks(job) && !leave_out_excluded(options, job, wanted, err))
        return STATUS_BAD_INPUT;
    if (!count_tasks(job)) {
        *err = (struct error){0};
        return end_with_nothing_to_do(options, run, job);
    }
    if (!conflicts_check(options, err) || !check_input(options, run_origin(run), err) ||
        !earlier_enforce_template(options, job, err))
        return STATUS_BAD_INPUT;
    if (job->sweep.count)
        run_forget_steps(run, job->sweep.wanted);
    announce(options, job);
    return launch(call, job, run, err);
}

static int resume_run(const struct invocation *call, struct run *run, struct error *err)
{
    struct options *options = call->options;
    struct job job = *run_job(run);
    if (tuned_is_kind(&job)) {
        error_set(err, "a tuning is not resumed; go on from it with 'clusrun tune --from %s'",
                  job.run_id);
        return STATUS_BAD_INPUT;
    }
    if (!settings_restore(&job, run_origin(run)->cwd, options, err) ||
        !check_kind(&job, options, err))
        return STATUS_BAD_INPUT;

    bool include_lost = options_has(options, OPTION_INCLUDE_LOST);
    bool *steps = job.sweep.count ? choose_steps(run, include_lost) : NULL;
    bool *nodes = steps ? alloc_zeroed(job.node_count, sizeof *nodes)
                        : choose_nodes(run_tally(run), include_lost);
    /* A copy, since the tally changes while the workers read it. */
    struct result *earlier = alloc_zeroed(job.node_count, sizeof *earlier);
    for (size_t rank = 0; rank < job.node_count; rank++) {
        if (steps)
            nodes[rank] = true;
        else
            earlier[rank] = *tally_result(run_tally(run), rank);
    }
    job.wanted = nodes;
    job.sweep.wanted = steps;
    job.earlier = earlier;
    int status = go_on(call, run, &job, nodes, err);
    free(earlier);
    free(nodes);
    free(steps);
    return status;
}

static int resume(const struct invocation *call, struct error *err)
{
    const char *reference = call->arguments.count ? call->arguments.items[0] : NULL;
    if (reference && !*reference) {
        error_set(err, "the run's name is empty; give a run id or an output directory");
        return STATUS_BAD_INPUT;
    }
    struct run *run = NULL;
    enum record_status opened = run_open_to_resume(reference, &run, err);
    if (opened != RECORD_OK)
        return (int)opened;
    bool is_last = !reference || strcmp(reference, "last") == 0;
    bool is_named = !is_last && strcmp(reference, run_job(run)->run_id) == 0;
    int status = is_named || last_run_check_meant(run_job(run), !is_last, err)
                     ? resume_run(call, run, err)
                     : STATUS_BAD_INPUT;
    run_free(run);
    return status;
}

const struct verb resume_verb = {
    .name = "resume",
    .bit = FOR_RESUME,
    .summary = "run again on the nodes that were not ok",
    .usage = "[options] [RUN]",
    .description = "Runs an earlier run's command on exactly those of its nodes that are not ok,\n"
                   "with the same options and into the same record. RUN is a run id or an output\n"
                   "directory; the default is the last run. An option given here replaces the\n"
                   "recorded one. Lost nodes are named and left alone, unless --include-lost.\n",
    .examples = "  clusrun resume --dry-run\n"
                "  clusrun resume --timeout 10m /shared/logs\n",
    .most_arguments = 1,
    .ignores_defaults = true,
    .run = resume,
};
