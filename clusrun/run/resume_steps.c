#include "clusrun/run/resume_steps.h"

#include "clusrun/cli/values.h"
#include "clusrun/model/grouping.h"
#include "clusrun/run/settings.h"
#include "clusrun/run/state.h"
#include "common/alloc.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const enum option_id step_options[] = {OPTION_RUNBOOK, OPTION_BEFORE, OPTION_AFTER,
                                              OPTION_ON_FAIL, OPTION_ON_CHANGE};

static size_t count_same(const struct strlist *then, const struct strlist *now)
{
    size_t same = 0;
    while (same < then->count && same < now->count &&
           strcmp(then->items[same], now->items[same]) == 0)
        same++;
    return same;
}

/*
 * How many steps have kept their places, from the first on. The end of `steps` counts as one, and
 * the `always` steps follow it.
 */
static size_t count_kept(const struct manifest *then, const struct manifest *now)
{
    size_t kept = count_same(&then->steps, &now->steps);
    if (kept < then->steps.count || kept < now->steps.count)
        return kept;
    return kept + 1 + count_same(&then->always, &now->always);
}

/* How many must have kept theirs, counted likewise: those done, and one that may have run. */
static size_t count_needed(const struct result *result, const struct manifest *then)
{
    size_t all = then->steps.count + then->always.count;
    size_t done = result->steps_done;
    bool is_half_done =
        result->is_waiting || result_is_in_doubt(result) || result->changes.is_on_change_due;
    bool is_unsettled = is_half_done && (!all || done < all);
    return result->state == STATE_OK ? 0 : done + is_unsettled + (all && done >= then->steps.count);
}

static bool refuse_change(const struct manifest *then, size_t kept, const char *nodes,
                          struct error *err)
{
    if (kept == then->steps.count || kept > then->steps.count + then->always.count)
        return error_set(
            err, "no step can be added now, as %.300s may have run all that there were", nodes);
    bool is_always = kept > then->steps.count;
    size_t position = is_always ? kept - then->steps.count - 1 : kept;
    return error_set(
        err,
        "%sstep %zu is no longer '%s', which has run on %.300s: keep the names and the "
        "order of the steps that have run",
        is_always ? "always " : "", position + 1,
        (is_always ? &then->always : &then->steps)->items[position], nodes);
}

bool resume_steps_check(const struct run *run, struct error *err)
{
    const struct manifest *recorded = past_run_manifest(run->past);
    if (options_has(run->options, OPTION_RUNBOOK) && !settings_find(recorded, OPTION_RUNBOOK))
        return error_set(err, "the run had a command, which --runbook cannot replace");
    if (options_has(run->options, OPTION_ON_CHANGE) && !settings_find(recorded, OPTION_ON_CHANGE))
        return error_set(err, "the run had no --on-change to replace");
    size_t kept = count_kept(recorded, &run->manifest);
    struct node_group past_change = {0};
    for (size_t rank = 0; run->earlier && rank < run->targets.count; rank++)
        if (count_needed(&run->earlier[rank], recorded) > kept)
            node_group_add(&past_change, run->targets.nodes[rank].name);
    if (!past_change.count)
        return true;
    char *nodes = node_group_take(&past_change);
    refuse_change(recorded, kept, nodes, err);
    free(nodes);
    return false;
}

static bool is_typed_anew(const struct options *options, const char *name)
{
    for (size_t i = 0; i < COUNT_OF(step_options); i++)
        if (strcmp(option_spec(step_options[i])->name, name) == 0)
            return !options_is_restored(options, step_options[i]);
    return false;
}

bool resume_steps_record(const struct run *run, struct error *err)
{
    const struct manifest *recorded = past_run_manifest(run->past);
    struct setting *settings =
        alloc_zeroed(recorded->setting_count + COUNT_OF(step_options), sizeof *settings);
    size_t count = 0;
    for (size_t i = 0; i < recorded->setting_count; i++)
        if (!is_typed_anew(run->options, recorded->settings[i].name))
            settings[count++] = recorded->settings[i];
    bool has_changed = count < recorded->setting_count;

    bool ok = true;
    char *here = getcwd(NULL, 0);
    struct strlist values = {0};
    for (size_t i = 0; ok && i < COUNT_OF(step_options); i++) {
        enum option_id id = step_options[i];
        if (!options_is_typed(run->options, id))
            continue;
        char *value = value_anchor(id, options_text(run->options, id), here, err);
        ok = value != NULL;
        if (ok)
            strlist_adopt(&values, value);
        settings[count++] = (struct setting){.name = option_spec(id)->name, .value = value};
        has_changed = true;
    }
    struct manifest amended = *recorded;
    amended.steps = run->manifest.steps;
    amended.always = run->manifest.always;
    amended.source = run->manifest.source;
    amended.settings = settings;
    amended.setting_count = count;
    ok = ok && (!has_changed || record_amend(run->record, &amended, err));
    strlist_free(&values);
    free(here);
    free(settings);
    return ok;
}
