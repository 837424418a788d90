/* Fits the rolling rules to a run: to its nodes, and to what earlier tries and rounds have left. */
#include "clusrun/model/grouping.h"
#include "clusrun/run/state.h"
#include "common/alloc.h"
#include "common/number.h"
#include "common/text.h"

#include <stdlib.h>

static bool check_no_sweep(const struct run *run, enum option_id id, struct error *err)
{
    if (!run->round.sweep.count || !options_has(run->options, id))
        return true;
    const char *origin = options_origin(run->options, id);
    return error_set(err,
                     "--%s%s%s%s cannot be used with --sweep, whose steps go to whichever node has "
                     "room; limit them with --per-node, --fanout or --batch",
                     option_spec(id)->name, origin ? " (from " : "", origin ? origin : "",
                     origin ? ")" : "");
}

/* A node that is down counts even if it does not run, as it holds a place somewhere. */
static bool check_attribute(const struct run *run, enum option_id id, const char *attribute,
                            struct error *err)
{
    struct node_group lacking = {0};
    for (size_t rank = 0; rank < run->targets.count; rank++) {
        const struct node *node = &run->targets.nodes[rank];
        const char *value = node_attribute(node, attribute);
        bool counts =
            run->wanted[rank] || (id == OPTION_MAX_PER && round_is_down(&run->round, rank));
        if (counts && (!value || text_is_blank(value)))
            node_group_add(&lacking, node->name);
    }
    size_t count = lacking.count;
    if (!count)
        return true;
    char *names = node_group_take(&lacking);
    error_set(err, "--%s needs the attribute '%s', and %zu node%s none (%s): %s",
              option_spec(id)->name, attribute, count, count == 1 ? " has" : "s have",
              run->past ? "a resumed run has the attributes that it began with"
                        : "set it in the inventory, or leave nodes out with -x",
              names);
    free(names);
    return false;
}

static bool check_limits(const struct run *run, struct error *err)
{
    const struct rollout *rollout = &run->round.rollout;
    bool ok = check_no_sweep(run, OPTION_MAX_PER, err) && check_no_sweep(run, OPTION_BATCH_BY, err);
    for (size_t i = 0; ok && i < rollout->max_per.count; i++) {
        struct attribute_limit limit = rollout_limit(rollout, i);
        ok = check_attribute(run, OPTION_MAX_PER, limit.attribute, err);
    }
    return ok &&
           (!rollout->batch_by || check_attribute(run, OPTION_BATCH_BY, rollout->batch_by, err));
}

void run_note_down(struct run *run, const struct tally *tally)
{
    for (size_t rank = 0; run->down && rank < run->targets.count; rank++) {
        enum state state = tally_result(tally, rank)->state;
        if (state != STATE_SKIPPED)
            run->down[rank] = state != STATE_OK;
    }
}

bool run_fit_rollout(struct run *run, struct error *err)
{
    struct rollout *rollout = &run->round.rollout;
    if (rollout_has_limits(rollout))
        run->round.down = run->down = alloc_zeroed(run->targets.count, sizeof *run->down);
    if (run->past) {
        const struct tally *earlier = past_run_tally(run->past);
        run_note_down(run, earlier);
        /* Nothing else starts until all canaries have passed, so the first to be ok are canaries.
         */
        if (!options_is_typed(run->options, OPTION_CANARY))
            rollout->canary -= least(rollout->canary, tally_count(earlier, STATE_OK));
    }
    return check_limits(run, err);
}

bool run_is_rolling(const struct run *run)
{
    const struct rollout *rollout = &run->round.rollout;
    bool had_canaries = run->past && options_number(run->options, OPTION_CANARY, 0);
    return rollout->canary || had_canaries || rollout->batch.given || rollout->pause ||
           rollout_has_limits(rollout) || run->manifest.steps.count;
}
