#include "clusrun/verbs/resume/ambiguity.h"

#include "clusrun/model/summary.h"
#include "clusrun/record/past_run.h"
#include "clusrun/run/settings.h"
#include "common/alloc.h"
#include "common/table.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static bool is_unfinished(const struct invocation *call, const struct past_run *run)
{
    const struct verb *verb = verb_find(call->verbs, past_run_manifest(run)->verb);
    bool can_resume =
        !(verb && verb->refuse_resume) && !settings_find(past_run_manifest(run), OPTION_EVERY);
    return can_resume && !tally_is_all_ok(past_run_tally(run));
}

static bool refuse_unclear(const struct manifest *last, const struct past_run *source,
                           struct error *err)
{
    const struct manifest *manifest = past_run_manifest(source);
    struct buffer counts = {0};
    summary_add_counts(&counts, past_run_tally(source));
    error_set(err,
              "the last run, %s (%.80s), took its nodes from run %s (%.80s), which is unfinished: "
              "%s; type 'clusrun resume %s' to go on with that one, or 'clusrun resume %s' for the "
              "last",
              last->run_id, last->title, manifest->run_id, manifest->title, counts.data,
              manifest->run_id, last->run_id);
    buffer_free(&counts);
    return false;
}

static bool are_same(const char *one, const char *other)
{
    return one && other && strcmp(one, other) == 0;
}

static bool could_be_meant(const char *given, const struct manifest *taken,
                           const struct manifest *other)
{
    if (are_same(given, taken->name))
        return are_same(given, other->name);
    return !given || are_same(taken->outputdir, other->outputdir);
}

/* The earliest of a chain of runs is most likely the one that the user means, so it is named. */
bool ambiguity_check(const struct invocation *call, const struct manifest *last, const char *given,
                     struct error *err)
{
    struct table *seen = table_new();
    char *run_id = alloc_text(last->nodes_from);
    bool ok = true;
    while (run_id && table_add(seen, run_id, strlen(run_id))) {
        struct error fault;
        struct past_run *source = past_run_open(run_id, &fault);
        if (source && is_unfinished(call, source) &&
            could_be_meant(given, last, past_run_manifest(source)))
            ok = refuse_unclear(last, source, err);
        else if (!source && fault.code != ENOENT && ok)
            ok = error_set(err,
                           "the last run took its nodes from run %s, which may be unfinished (%s); "
                           "type 'clusrun resume %s' if you mean the last",
                           run_id, fault.text, last->run_id);
        free(run_id);
        run_id = source ? alloc_text(past_run_manifest(source)->nodes_from) : NULL;
        past_run_free(source);
    }
    free(run_id);
    table_free(seen, NULL);
    return ok;
}
