#include "clusrun/verbs/report/since.h"

#include "clusrun/cli/verb.h"
#include "clusrun/record/history.h"
#include "clusrun/record/run_id.h"
#include "clusrun/record/run_name.h"
#include "clusrun/run/showing.h"
#include "clusrun/sink/comparison.h"
#include "common/file.h"
#include "common/notice.h"

#include <string.h>
#include <unistd.h>

static const char *id_of(const struct past_run *run)
{
    return past_run_manifest(run)->run_id;
}

static bool is_equal(const char *one, const char *other)
{
    return one && other && strcmp(one, other) == 0;
}

/* The newest run before `run` that had its name, or else its output directory. */
static struct past_run *open_predecessor(const struct past_run *run, bool by_name,
                                         struct error *err)
{
    const struct manifest *manifest = past_run_manifest(run);
    struct strlist ids = {0};
    const char *found = NULL;
    bool ok = history_list(&ids, err);
    for (size_t i = 0; ok && !found && i < ids.count; i++) {
        if (strcmp(ids.items[i], manifest->run_id) >= 0)
            continue;
        struct past_run *earlier = past_run_open_in_history(ids.items[i], &(struct error){0});
        const struct manifest *other = earlier ? past_run_manifest(earlier) : NULL;
        if (other && (by_name ? is_equal(other->name, manifest->name)
                              : is_equal(other->outputdir, manifest->outputdir)))
            found = ids.items[i];
        past_run_free(earlier);
    }
    if (ok && !found)
        error_set(err, "the history has no run %s %s before %s", by_name ? "named" : "in",
                  by_name ? manifest->name : past_run_directory(run), manifest->run_id);
    struct past_run *predecessor = found ? past_run_open(found, err) : NULL;
    strlist_free(&ids);
    return predecessor;
}

/* A name or a directory that is used again and again leads to the run itself. */
static struct past_run *open_other(const struct past_run *run, const char *reference,
                                   struct error *err)
{
    struct past_run *other = past_run_open(reference, err);
    if (!other || !is_equal(id_of(other), id_of(run)))
        return other;
    past_run_free(other);
    bool by_name = is_equal(reference, past_run_manifest(run)->name);
    if (by_name ||
        (!run_id_is_valid(reference) && !is_equal(reference, LAST_RUN) && past_run_directory(run)))
        return open_predecessor(run, by_name, err);
    error_set(err, "'%s' is the run that is reported; `clusrun history` lists the others",
              reference);
    return NULL;
}

static bool check_comparable(const struct past_run *run, struct error *err)
{
    return !past_run_manifest(run)->sweep.count ||
           error_set(err, "run %s is a sweep, whose nodes have no one result to compare",
                     id_of(run));
}

/* These change what the answer means, so --no-summary does not silence them. */
static void warn(struct past_run *const runs[SIDE_COUNT])
{
    if (strcmp(id_of(runs[SIDE_OLD]), id_of(runs[SIDE_NEW])) > 0)
        notice("warning: run %s, given to --since, is the later of the two", id_of(runs[SIDE_OLD]));
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        if (past_run_in_progress(runs[side]))
            notice("warning: run %s is still in progress", id_of(runs[side]));
        if (!past_run_manifest(runs[side])->outputdir)
            notice("warning: only outcomes are compared, as run %s had neither --name nor "
                   "--outputdir to keep its output",
                   id_of(runs[side]));
    }
}

static void sum_up(const struct comparison *comparison)
{
    const struct display *old = comparison_display(comparison, SIDE_OLD);
    const struct display *now = comparison_display(comparison, SIDE_NEW);
    struct buffer text = {0};
    bool shows_any = false;
    for (size_t i = 0; i < comparison_groups(comparison)->count; i++)
        shows_any |= comparison_shows(comparison, comparison_groups(comparison)->groups[i]);
    if (!view_sums_up(&now->view, shows_any))
        return;
    if (strcmp(old->title, now->title) != 0)
        notice("run %s had another command: %s", old->run_id, old->title);
    comparison_add_counts(&text, comparison);
    notice("since run %s: %s", old->run_id, text.data);
    buffer_truncate(&text, 0);
    comparison_add_lines(&text, comparison);
    (void)file_write(STDERR_FILENO, text.data, text.size, "stderr", &(struct error){0});
    buffer_free(&text);
}

static bool play(struct comparison *comparison, struct past_run *const runs[SIDE_COUNT],
                 enum side side, struct error *err)
{
    struct sink sink = comparison_sink(comparison, side);
    return past_run_replay(runs[side], &sink, 1, err);
}

static int compare(const struct options *options, struct past_run *const runs[SIDE_COUNT],
                   struct error *err)
{
    const struct display old = showing_display(options, runs[SIDE_OLD]);
    const struct display now = showing_display(options, runs[SIDE_NEW]);
    bool has_output = past_run_manifest(runs[SIDE_OLD])->outputdir &&
                      past_run_manifest(runs[SIDE_NEW])->outputdir;
    struct comparison *comparison = comparison_new(&old, &now, has_output);
    struct showing *showing = showing_since(options, runs[SIDE_NEW], comparison, err);
    int status = STATUS_BAD_INPUT;
    if (showing) {
        warn(runs);
        bool ok = play(comparison, runs, SIDE_NEW, err) && play(comparison, runs, SIDE_OLD, err);
        status = ok ? showing_finish(showing, runs[SIDE_NEW], err) : STATUS_NOT_STORED;
        if (ok && status < STATUS_SIGNAL_BASE && !*err->text)
            sum_up(comparison);
    }
    if (has_output && status < STATUS_SIGNAL_BASE && !*err->text &&
        tally_lacks_output(past_run_tally(runs[SIDE_OLD]))) {
        error_set(err, "the output of run %s is not whole; see 'clusrun report -q %s'", old.run_id,
                  old.run_id);
        status = STATUS_NOT_STORED;
    }
    showing_free(showing);
    comparison_free(comparison);
    return status;
}

int report_since(const struct options *options, struct past_run *run, struct error *err)
{
    if (options_has(options, OPTION_AGAINST)) {
        error_set(err, "--against cannot be used with --since, which compares a node with itself");
        return STATUS_BAD_INPUT;
    }
    struct past_run *other = open_other(run, options_text(options, OPTION_REPORT_SINCE), err);
    int status = STATUS_BAD_INPUT;
    if (other && check_comparable(run, err) && check_comparable(other, err))
        status = compare(options, (struct past_run *[]){[SIDE_OLD] = other, [SIDE_NEW] = run}, err);
    else
        error_wrap(err, "--since");
    past_run_free(other);
    return status;
}
