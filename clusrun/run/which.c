#include "clusrun/run/which.h"

#include "clusrun/sink/odd.h"
#include "common/alloc.h"

#include <stdlib.h>
#include <string.h>

#define CHANGED "changed"
#define ODD "odd"

const char *which_at(size_t index)
{
    static const char *const others[] = {CHANGED, ODD};
    if (index < STATE_COUNT)
        return state_name((enum state)index);
    return index - STATE_COUNT < COUNT_OF(others) ? others[index - STATE_COUNT] : NULL;
}

bool which_check(const char *which, struct error *err)
{
    struct strlist all = {0};
    for (size_t i = 0; which_at(i); i++)
        strlist_add(&all, which_at(i));
    char *choices = strlist_join(&all, ", ");
    bool ok = strlist_has(&all, which) || error_set(err, "it must end in one of %s", choices);
    free(choices);
    strlist_free(&all);
    return ok;
}

static bool mark_odd(struct past_run *run, bool *marks, struct error *err)
{
    const struct manifest *manifest = past_run_manifest(run);
    if (manifest->sweep.count)
        return error_set(err, "run %s is a sweep, whose nodes did not all do the same",
                         manifest->run_id);
    if (!manifest->outputdir)
        return error_set(err, "run %s kept no output to compare; run it with --name or --outputdir",
                         manifest->run_id);
    struct strlist names = {0};
    struct odd_finder *finder = odd_finder_new(manifest->nodes, manifest->node_count);
    bool ok = past_run_replay(run, odd_finder_sinks(finder), ODD_SINK_COUNT, err) &&
              (!tally_lacks_output(past_run_tally(run)) ||
               error_set(err, "the output of run %s is not whole; see 'clusrun report -q %s'",
                         manifest->run_id, manifest->run_id)) &&
              odd_finder_list(finder, &names, err);
    odd_finder_free(finder);
    for (size_t i = 0, rank = 0; i < names.count; i++)
        if (past_run_find_node(run, names.items[i], &rank))
            marks[rank] = true;
    strlist_free(&names);
    return ok;
}

static bool mark_changed(const struct past_run *run, bool *marks, struct error *err)
{
    const struct tally *tally = past_run_tally(run);
    bool is_known = !tally_count(tally, STATE_OK);
    for (size_t rank = 0; rank < tally_size(tally); rank++) {
        is_known |= tally_result(tally, rank)->changes.is_known;
        marks[rank] = result_is_changed(tally_result(tally, rank));
    }
    return is_known || error_set(err, "the results of run %s do not say what changed",
                                 past_run_manifest(run)->run_id);
}

/* `failed` is any result but ok. A node that is running has none yet. */
static void mark_state(const struct tally *tally, enum state wanted, bool *marks)
{
    for (size_t rank = 0; rank < tally_size(tally); rank++) {
        enum state state = tally_result(tally, rank)->state;
        marks[rank] =
            wanted == STATE_FAILED ? state != STATE_OK && state != STATE_RUNNING : state == wanted;
    }
}

bool which_add_nodes(struct past_run *run, const char *which, struct strlist *out,
                     struct error *err)
{
    const struct manifest *manifest = past_run_manifest(run);
    bool *marks = alloc_zeroed(manifest->node_count, sizeof *marks);
    enum state state = STATE_OK;
    bool ok = true;
    if (state_parse(which, &state))
        mark_state(past_run_tally(run), state, marks);
    else if (strcmp(which, ODD) == 0)
        ok = mark_odd(run, marks, err);
    else
        ok = mark_changed(run, marks, err);
    for (size_t rank = 0; ok && rank < manifest->node_count; rank++)
        if (marks[rank])
            strlist_add(out, manifest->nodes[rank].name);
    free(marks);
    return ok;
}
