#include "clusrun/run/resume_steps.h"

#include "clusrun/action/steps.h"
#include "clusrun/cli/values.h"
#include "clusrun/model/grouping.h"
#include "clusrun/run/settings.h"
#include "clusrun/run/state.h"
#include "common/alloc.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const enum option_id step_options[] = {OPTION_RUNBOOK, OPTION_BEFORE, OPTION_AFTER,
                                              OPTION_ON_FAIL};

/* How many steps at the start are the same in both; one more than all, if all are. */
static size_t count_kept(const struct strlist *then, const struct strlist *now)
{
    size_t kept = 0;
    while (kept < then->count && kept < now->count &&
           strcmp(then->items[kept], now->items[kept]) == 0)
        kept++;
    return kept + (kept == then->count && kept == now->count);
}

/* How many must stay: those done, and one that may have run. Past the last, none may be added. */
static size_t count_needed(const struct result *result, size_t step_count)
{
    if (result->state == STATE_OK)
        return 0;
    if (step_count && result->steps_done >= step_count)
        return step_count + 1;
    return result->steps_done + (result->is_waiting || result_is_in_doubt(result));
}

/* The record has no list of the `always` steps, so each node that is among them is asked. */
static bool check_always(const struct run *run, const struct manifest *recorded, struct error *err)
{
    const struct steps *steps = steps_of(&run->action);
    if (!steps || strcmp(recorded->source.text, run->manifest.source.text) == 0)
        return true;
    struct node_group misplaced = {0};
    for (size_t rank = 0; run->earlier && rank < run->targets.count; rank++) {
        const struct result *result = &run->earlier[rank];
        bool is_among = result->state != STATE_OK && !result->output_error &&
                        result->steps_done + result->is_waiting > recorded->steps.count;
        if (is_among && !steps_fit_always(steps, result))
            node_group_add(&misplaced, run->targets.nodes[rank].name);
    }
    if (!misplaced.count)
        return true;
    char *nodes = node_group_take(&misplaced);
    error_set(err,
              "some `always` steps have run on %.300s: keep the name and the place of the one that "
              "failed there, or first resume with the runbook as it was",
              nodes);
    free(nodes);
    return false;
}

bool resume_steps_check(const struct run *run, struct error *err)
{
    const struct manifest *recorded = past_run_manifest(run->past);
    if (options_has(run->options, OPTION_RUNBOOK) && !settings_find(recorded, OPTION_RUNBOOK))
        return error_set(err, "the run had a command, which --runbook cannot replace");
    size_t kept = count_kept(&recorded->steps, &run->manifest.steps);
    struct node_group past_change = {0};
    for (size_t rank = 0; run->earlier && rank < run->targets.count; rank++)
        if (count_needed(&run->earlier[rank], recorded->steps.count) > kept)
            node_group_add(&past_change, run->targets.nodes[rank].name);
    if (!past_change.count)
        return check_always(run, recorded, err);
    char *nodes = node_group_take(&past_change);
    if (kept < recorded->steps.count)
        error_set(err,
                  "step %zu is no longer '%s', which has run on %.300s: keep the names and the "
                  "order of the steps that have run",
                  kept + 1, recorded->steps.items[kept], nodes);
    else
        error_set(err, "no step can be added now, as %.300s may have run all that there were",
                  nodes);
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
    amended.source = run->manifest.source;
    amended.settings = settings;
    amended.setting_count = count;
    ok = ok && (!has_changed || record_amend(run->record, &amended, err));
    strlist_free(&values);
    free(here);
    free(settings);
    return ok;
}
