#include "clusrun/model/summary.h"

#include "clusrun/model/remark.h"
#include "clusrun/model/step_words.h"
#include "clusrun/model/style.h"
#include "clusrun/model/sweep_tally.h"
#include "common/number.h"
#include "common/visible.h"

#include <string.h>

enum {
    MOST_CAUSES = 10 /* lines for one state or remark */
};

/* The order in which states are shown: skipped last. */
static enum state state_at(unsigned position)
{
    return (enum state)((position + STATE_OK) % STATE_COUNT);
}

void summary_add_counts(struct buffer *out, const struct tally *tally)
{
    buffer_format(out, "%zu ok", tally_count(tally, STATE_OK));
    for (unsigned position = 1; position < STATE_COUNT; position++) {
        enum state state = state_at(position);
        if (tally_count(tally, state))
            buffer_format(out, ", %zu %s", tally_count(tally, state), state_name(state));
    }
}

/* A line for each group, the commonest first. `kind` is what the keys are. Empties the grouping. */
static void add_lines(struct buffer *out, struct grouping *causes, const char *label,
                      const char *kind, bool is_failure, bool colored)
{
    grouping_sort(causes, NULL);
    grouping_limit(causes, MOST_CAUSES);
    for (size_t i = 0; i < causes->count; i++) {
        const struct node_group *group = causes->groups[i];
        style_add_label(out, label, is_failure, colored);
        node_group_show(out, group);
        if (group->merged)
            buffer_format(out, ": %zu other %s, which `clusrun report --format json` lists",
                          group->merged, kind);
        else if (*group->key)
            buffer_format(out, ": %s", group->key);
        buffer_add_byte(out, '\n');
    }
    grouping_free(causes);
}

void summary_group_by_cause(struct grouping *causes, const struct tally *tally, size_t rank)
{
    struct buffer cause = {0};
    step_add_cause(&cause, tally_result(tally, rank), tally_steps(tally));
    grouping_add(causes, buffer_text(&cause), tally_node(tally, rank)->name);
    buffer_free(&cause);
}

static void add_state(struct buffer *out, const struct tally *tally, enum state state, bool colored)
{
    struct grouping causes = {0};
    for (size_t rank = 0; rank < tally_size(tally); rank++)
        if (tally_result(tally, rank)->state == state)
            summary_group_by_cause(&causes, tally, rank);
    add_lines(out, &causes, state_name(state), "causes",
              state != STATE_SKIPPED && state != STATE_RUNNING, colored);
}

static void add_part_way(struct buffer *out, const struct tally *tally, bool colored)
{
    struct grouping places = {0};
    struct buffer place = {0};
    for (size_t rank = 0; rank < tally_size(tally); rank++) {
        if (tally_result(tally, rank)->state == STATE_RUNNING ||
            !step_is_part_way(tally_result(tally, rank), tally_steps(tally)))
            continue;
        buffer_truncate(&place, 0);
        step_add_progress(&place, tally_result(tally, rank), tally_steps(tally));
        grouping_add(&places, buffer_text(&place), tally_node(tally, rank)->name);
    }
    buffer_free(&place);
    add_lines(out, &places, "part-way", "steps", true, colored);
}

static void add_changed(struct buffer *out, const struct tally *tally, bool colored)
{
    struct grouping changed = {0};
    struct grouping differing = {0};
    for (size_t rank = 0; rank < tally_size(tally); rank++) {
        const struct result *result = tally_result(tally, rank);
        if (result_is_changed(result))
            grouping_add(result->changes.would_change ? &differing : &changed, "",
                         tally_node(tally, rank)->name);
    }
    add_lines(out, &changed, "changed", "", false, colored);
    add_lines(out, &differing, "differs", "", false, colored);
}

static void add_remark(struct buffer *out, const struct tally *tally, enum remark remark,
                       bool colored)
{
    struct grouping texts = {0};
    struct buffer shown = {0};
    for (size_t rank = 0; rank < tally_size(tally); rank++) {
        const char *text = remark_text(remark, tally_result(tally, rank));
        if (!text)
            continue;
        buffer_truncate(&shown, 0);
        visible_text(&shown, text);
        grouping_add(&texts, buffer_text(&shown), tally_node(tally, rank)->name);
    }
    buffer_free(&shown);
    add_lines(out, &texts, remark_label(remark), "causes", false, colored);
}

void summary_add(struct buffer *out, const struct tally *tally, bool colored)
{
    const struct sweep_tally *indexes = tally_of_sweep(tally);
    if (indexes)
        buffer_format(out, "%zu step%s on ", sweep_tally_total(indexes),
                      plural(sweep_tally_total(indexes)));
    buffer_format(out, "%zu node%s: ", tally_size(tally), plural(tally_size(tally)));
    summary_add_counts(out, tally);
    buffer_add_byte(out, '\n');
    if (indexes) {
        sweep_tally_add_lines(out, indexes, colored);
        return;
    }
    for (unsigned position = 1; position < STATE_COUNT; position++)
        if (tally_count(tally, state_at(position)))
            add_state(out, tally, state_at(position), colored);
    add_part_way(out, tally, colored);
    add_changed(out, tally, colored);
    for (enum remark remark = 0; remark < REMARK_COUNT; remark++)
        add_remark(out, tally, remark, colored);
}

static void add_row(struct buffer *out, int name_width, const char *name,
                    const struct result *result, const struct strlist *steps)
{
    buffer_format(out, "%-*s  %-*s ", name_width, name, STYLE_LABEL_WIDTH,
                  state_name(result->state));
    if (result->has_exit)
        buffer_format(out, "%4d", result->exit);
    else
        buffer_add_text(out, "   -");
    buffer_format(out, " %9.3f", (double)result->duration / 1000);
    if (result->error || result->signal || step_is_left(result, steps)) {
        buffer_add_text(out, "  ");
        step_add_cause(out, result, steps);
    }
    buffer_add_byte(out, '\n');
}

void summary_add_rows(struct buffer *out, const struct tally *tally)
{
    size_t width = strlen("NODE");
    for (size_t rank = 0; rank < tally_size(tally); rank++) {
        size_t length = strlen(tally_node(tally, rank)->name);
        width = length > width ? length : width;
    }
    buffer_format(out, "%-*s  %-*s EXIT   SECONDS  CAUSE\n", (int)width, "NODE", STYLE_LABEL_WIDTH,
                  "STATE");
    for (size_t rank = 0; rank < tally_size(tally); rank++)
        add_row(out, (int)width, tally_node(tally, rank)->name, tally_result(tally, rank),
                tally_steps(tally));
}
