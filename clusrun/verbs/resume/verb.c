#include "clusrun/cli/conflicts.h"
#include "clusrun/model/grouping.h"
#include "clusrun/record/run_name.h"
#include "clusrun/run/from_options.h"
#include "clusrun/run/limits.h"
#include "clusrun/run/run.h"
#include "clusrun/run/settings.h"
#include "clusrun/verbs/resume/ambiguity.h"
#include "clusrun/verbs/resume/narrowing.h"
#include "common/alloc.h"
#include "common/notice.h"
#include "common/number.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static bool check_input(const struct options *options, const struct origin *origin,
                        struct error *err)
{
    const char *path = options_text(options, OPTION_STDIN);
    if (!path || options_is_typed(options, OPTION_STDIN))
        return true;
    if (settings_is_stream(path))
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

/* Says nothing if there are none. Empties the group. */
static void name_nodes(struct node_group *nodes, const char *before, const char *after)
{
    if (!nodes->count)
        return;
    char *folded = node_group_take(nodes);
    notice("%s %s%s", before, folded, after);
    free(folded);
}

static bool is_wanted(const struct result *result, bool include_lost)
{
    return result->state != STATE_OK &&
           (result->is_waiting || result->spool || include_lost || !result_is_in_doubt(result));
}

/* Returns, by rank, the nodes that run again. To free(). */
static bool *choose_nodes(const struct tally *tally, bool include_lost)
{
    bool *wanted = alloc_zeroed(tally_size(tally), sizeof *wanted);
    struct node_group lost = {0};
    struct node_group unstopped = {0};
    for (size_t rank = 0; rank < tally_size(tally); rank++) {
        const struct result *result = tally_result(tally, rank);
        wanted[rank] = is_wanted(result, include_lost);
        if (result->state == STATE_LOST && !wanted[rank])
            node_group_add(&lost, tally_node(tally, rank)->name);
        else if (result->still_running && !result->spool)
            node_group_add(&unstopped, tally_node(tally, rank)->name);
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

/* Returns, by position, the indexes that do not run again. To free(). */
static bool *omit_indexes(const struct past_run *run, bool include_lost)
{
    size_t count = past_run_manifest(run)->sweep.count;
    bool *omitted = alloc_zeroed(count, sizeof *omitted);
    size_t left_alone = 0;
    for (size_t position = 0; position < count; position++) {
        const struct result *result = past_run_result(run, position);
        omitted[position] = !is_wanted(result, include_lost);
        left_alone += omitted[position] && result->state != STATE_OK;
    }
    if (left_alone)
        notice("leaving %zu step%s alone: lost or not confirmed as stopped, so the command may "
               "have run; --include-lost runs it again",
               left_alone, plural(left_alone));
    return omitted;
}

static bool check_kind(const struct manifest *manifest, const struct options *options,
                       struct error *err)
{
    if (options_has(options, OPTION_EVERY))
        return error_set(err,
                         "run %s repeated its command (--every), so it has nothing to resume: "
                         "start it again",
                         manifest->run_id);
    return options_has(options, OPTION_SWEEP) == (manifest->sweep.count > 0) ||
           error_set(err, "the record of run %s disagrees with itself about --sweep",
                     manifest->run_id);
}

/* Takes the nodes that are not `allowed` out of `wanted`, and names them. */
static void leave_out(const struct manifest *manifest, const bool *allowed, bool *wanted,
                      const char *why)
{
    struct node_group left_out = {0};
    for (size_t rank = 0; rank < manifest->node_count; rank++) {
        if (wanted[rank] && !allowed[rank])
            node_group_add(&left_out, manifest->nodes[rank].name);
        wanted[rank] &= allowed[rank];
    }
    name_nodes(&left_out, "leaving", why);
}

static bool leave_out_unchosen(const struct invocation *call, const struct manifest *manifest,
                               bool *wanted, struct error *err)
{
    if (!options_has(call->options, OPTION_RESUME_NODES) &&
        !options_has(call->options, OPTION_RESUME_EXCLUDE))
        return true;
    bool *allowed = narrowing_allowed(call, manifest, err);
    if (!allowed)
        return false;
    leave_out(manifest, allowed, wanted, " out this time, as asked");
    free(allowed);
    return true;
}

/* Takes the nodes that the config excludes out of `wanted`. */
static bool leave_out_excluded(const struct invocation *call, const struct manifest *manifest,
                               bool *wanted, struct error *err)
{
    bool *allowed = alloc_zeroed(manifest->node_count, sizeof *allowed);
    memcpy(allowed, wanted, manifest->node_count * sizeof *allowed);
    bool ok = limits_apply_exclusions(call, manifest, allowed, err);
    if (ok)
        leave_out(manifest, allowed, wanted, " out: excluded by the config");
    free(allowed);
    return ok;
}

static int end_with_nothing_to_do(const struct options *options, const struct past_run *run,
                                  const struct round *round)
{
    const struct manifest *manifest = past_run_manifest(run);
    const struct tally *tally = past_run_tally(run);
    if (tally_status(tally) || !options_has(options, OPTION_FAILURES_ONLY))
        notice(!tally_is_all_ok(tally)
                   ? "run %s (%.80s): no %s that is left may run, so there is nothing to resume"
                   : "run %s (%.80s): every %s is ok, so there is nothing to resume",
               manifest->run_id, manifest->title, round_task_noun(round));
    return tally_lacks_output(tally) ? STATUS_NOT_STORED : status_from_options(options, tally);
}

static void announce(const struct options *options, const struct past_run *run,
                     const struct round *round, size_t task_count)
{
    const struct manifest *manifest = past_run_manifest(run);
    struct node_group waiting = {0};
    struct node_group uncollected = {0};
    for (size_t rank = 0; rank < manifest->node_count; rank++) {
        const struct result *result = tally_result(past_run_tally(run), rank);
        if (round->wanted[rank] && (result->is_waiting || (result->spool && !result->has_index)))
            node_group_add(result->spool ? &uncollected : &waiting, manifest->nodes[rank].name);
    }
    if (!options_has(options, OPTION_DRY_RUN))
        notice("resuming run %s on %zu of %zu %ss: %s", manifest->run_id, task_count,
               manifest_task_count(manifest), round_task_noun(round), manifest->title);
    name_nodes(&waiting, "the command has run on", ", so only the wait goes on there");
    name_nodes(&uncollected, "collecting from", ", where the command is not sent a second time");
}

/* `nodes` and `omitted` are as run_resumed takes them. */
static int go_on(const struct invocation *call, struct past_run *past, bool *nodes,
                 const bool *omitted, struct error *err)
{
    const struct options *options = call->options;
    const struct manifest *manifest = past_run_manifest(past);
    struct targets targets = {.nodes = manifest->nodes, .count = manifest->node_count};
    struct round left = {.wanted = nodes, .sweep = manifest->sweep, .omitted = omitted};
    if (!leave_out_unchosen(call, manifest, nodes, err) ||
        (round_task_count(&left, &targets) && !leave_out_excluded(call, manifest, nodes, err)))
        return STATUS_BAD_INPUT;
    size_t count = round_task_count(&left, &targets);
    if (!count) {
        error_dismiss(err);
        return end_with_nothing_to_do(options, past, &left);
    }
    if (!conflicts_check(options, err) || !check_input(options, past_run_origin(past), err))
        return STATUS_BAD_INPUT;
    struct run *run = run_resumed(call, past, nodes, omitted, err);
    if (run && !options_has(options, OPTION_FAILURES_ONLY))
        announce(options, past, &left, count);
    return run_perform(run, err);
}

static int resume_run(const struct invocation *call, struct past_run *run, struct error *err)
{
    struct options *options = call->options;
    const struct manifest *manifest = past_run_manifest(run);
    const struct verb *verb = verb_find(call->verbs, manifest->verb);
    if (verb && verb->refuse_resume) {
        verb->refuse_resume(manifest->run_id, err);
        return STATUS_BAD_INPUT;
    }
    if (!settings_restore(manifest, past_run_origin(run)->cwd, options, err) ||
        (verb && verb->add_defaults && !verb->add_defaults(call, err)) ||
        !check_kind(manifest, options, err))
        return STATUS_BAD_INPUT;

    bool include_lost = options_has(options, OPTION_INCLUDE_LOST);
    bool *omitted = manifest->sweep.count ? omit_indexes(run, include_lost) : NULL;
    bool *nodes = omitted ? alloc_zeroed(manifest->node_count, sizeof *nodes)
                          : choose_nodes(past_run_tally(run), include_lost);
    for (size_t rank = 0; omitted && rank < manifest->node_count; rank++)
        nodes[rank] = true;
    int status = go_on(call, run, nodes, omitted, err);
    free(nodes);
    free(omitted);
    return status;
}

static int resume(const struct invocation *call, struct error *err)
{
    const char *reference = call->arguments.count ? call->arguments.items[0] : NULL;
    if (!run_name_check_reference(reference, err))
        return STATUS_BAD_INPUT;
    struct past_run *run = NULL;
    enum record_status opened = past_run_open_to_resume(reference, &run, err);
    if (opened != RECORD_OK)
        return (int)opened;
    bool is_last = !reference || strcmp(reference, LAST_RUN) == 0;
    bool is_id = !is_last && strcmp(reference, past_run_manifest(run)->run_id) == 0;
    int status =
        is_id || ambiguity_check(call, past_run_manifest(run), is_last ? NULL : reference, err)
            ? resume_run(call, run, err)
            : STATUS_BAD_INPUT;
    past_run_free(run);
    return status;
}

const struct verb resume_verb = {
    .name = "resume",
    .option_sets = FOR_RESUME,
    .summary = "run again on the nodes that were not ok",
    .usage = "[options] [RUN]",
    .description =
        "Runs an earlier run's command on exactly those of its nodes that are not ok,\n"
        "with the same options and into the same record. RUN is an id, a name or an\n"
        "output directory; the default is the last run. An option given here replaces\n"
        "the recorded one. Lost nodes are named and left alone, unless --include-lost.\n",
    .examples = "  clusrun resume --dry-run\n"
                "  clusrun resume --timeout 10m /shared/logs\n",
    .most_arguments = 1,
    .ignores_defaults = true,
    .run = resume,
};
