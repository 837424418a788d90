#include "clusrun/model/sweep_tally.h"

#include "clusrun/model/style.h"
#include "clusrun/model/summary.h"
#include "common/alloc.h"
#include "common/table.h"
#include "common/visible.h"
#include "hostlists/nodeset.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define OTHER_CAUSES "other causes, which `clusrun report --format json` lists"

enum {
    MOST_CAUSES = 10,  /* lines for one kind */
    MOST_SPANS = 4096, /* kept for a line, since steps end out of order */
    SHOWN_SPANS = 12
};

/* Kinds of line beyond the states. */
enum {
    KIND_DROPPED = STATE_COUNT,
    KIND_WARNING,
    KIND_OUTPUT,
    KIND_NOTE,
    KIND_COUNT
};

/* Positions, with both ends included. */
struct span {
    size_t first;
    size_t last;
};

/* The steps that have one cause in common. */
struct group {
    size_t count;
    struct span *spans; /* in order, and never adjacent */
    size_t span_count;
    size_t span_capacity;
    struct table *nodes;
};

struct sweep_tally {
    struct sweep sweep;
    size_t counts[STATE_COUNT];
    struct table *groups[KIND_COUNT]; /* by cause */
    const char *why_skipped;
};

struct sweep_tally *sweep_tally_new(const struct sweep *sweep)
{
    struct sweep_tally *steps = alloc_zeroed(1, sizeof *steps);
    steps->sweep = *sweep;
    steps->counts[STATE_SKIPPED] = sweep->count;
    for (size_t kind = 0; kind < KIND_COUNT; kind++)
        steps->groups[kind] = table_new();
    return steps;
}

static void free_group(void *value)
{
    struct group *group = value;
    table_free(group->nodes, NULL);
    free(group->spans);
    free(group);
}

void sweep_tally_free(struct sweep_tally *steps)
{
    for (size_t kind = 0; steps && kind < KIND_COUNT; kind++)
        table_free(steps->groups[kind], free_group);
    free(steps);
}

static void add_position(struct group *group, size_t position)
{
    size_t at = group->span_count;
    while (at && group->spans[at - 1].first > position)
        at--;
    size_t later = group->span_count - at;
    bool joins_left = at && group->spans[at - 1].last + 1 == position;
    bool joins_right = later && group->spans[at].first == position + 1;
    group->count++;
    if (joins_left && joins_right) {
        group->spans[at - 1].last = group->spans[at].last;
        memmove(group->spans + at, group->spans + at + 1, (later - 1) * sizeof *group->spans);
        group->span_count--;
    } else if (joins_left) {
        group->spans[at - 1].last = position;
    } else if (joins_right) {
        group->spans[at].first = position;
    } else if (group->span_count < MOST_SPANS) {
        group->spans = alloc_grow(group->spans, &group->span_capacity, ++group->span_count,
                                  sizeof *group->spans);
        memmove(group->spans + at + 1, group->spans + at, later * sizeof *group->spans);
        group->spans[at] = (struct span){position, position};
    }
}

static void file_under(struct sweep_tally *steps, size_t kind, const char *cause, const char *node,
                       const struct result *result)
{
    if (!cause)
        return;
    struct table *groups = steps->groups[kind];
    if (table_count(groups) >= MOST_CAUSES - 1 && !table_get(groups, cause, strlen(cause)))
        cause = OTHER_CAUSES;
    void **slot = table_slot(groups, cause, strlen(cause));
    if (!*slot)
        *slot = alloc_zeroed(1, sizeof(struct group));
    struct group *group = *slot;
    if (!group->nodes)
        group->nodes = table_new();
    *table_slot(group->nodes, node, strlen(node)) = group;
    size_t position = 0;
    if (result->has_index && sweep_find(&steps->sweep, result->index, &position))
        add_position(group, position);
}

void sweep_tally_add(struct sweep_tally *steps, const char *node, const struct result *result)
{
    if (result->state == STATE_SKIPPED)
        return;
    struct buffer cause = {0};
    if (!result->has_index)
        buffer_format(&cause, "%s: ", state_name(result->state));
    result_add_cause(&cause, result);
    if (result->state != STATE_OK)
        file_under(steps, result->has_index ? result->state : KIND_DROPPED, buffer_text(&cause),
                   node, result);
    buffer_free(&cause);
    if (!result->has_index)
        return;
    steps->counts[STATE_SKIPPED]--;
    steps->counts[result->state]++;
    file_under(steps, KIND_WARNING, result->still_running ? SUMMARY_UNCONFIRMED_STOP : NULL, node,
               result);
    file_under(steps, KIND_OUTPUT, result->output_error, node, result);
    file_under(steps, KIND_OUTPUT, result->output_open ? SUMMARY_OUTPUT_OPEN : NULL, node, result);
    file_under(steps, KIND_NOTE, result->note, node, result);
}

void sweep_tally_explain_skipped(struct sweep_tally *steps, const char *reason)
{
    steps->why_skipped = reason;
}

size_t sweep_tally_total(const struct sweep_tally *steps)
{
    return steps->sweep.count;
}

size_t sweep_tally_count(const struct sweep_tally *steps, enum state state)
{
    return steps->counts[state];
}

static void add_indexes(struct buffer *out, const struct sweep *sweep, const struct group *group)
{
    size_t shown = 0;
    buffer_add_text(out, group->count == 1 ? "step " : "steps ");
    for (size_t i = 0; i < group->span_count && i < SHOWN_SPANS; i++) {
        struct span span = group->spans[i];
        buffer_format(out, "%s%" PRIu64, i ? "," : "", sweep_index(sweep, span.first));
        if (span.last > span.first)
            buffer_format(out, "-%" PRIu64, sweep_index(sweep, span.last));
        if (span.last > span.first && sweep->stride > 1)
            buffer_format(out, ":%" PRIu64, sweep->stride);
        shown += span.last - span.first + 1;
    }
    if (shown < group->count)
        buffer_format(out, " and %zu more", group->count - shown);
    buffer_add_text(out, " on ");
}

static void add_group(struct buffer *out, const struct sweep *sweep, const struct group *group,
                      const char *cause)
{
    if (group->count)
        add_indexes(out, sweep, group);
    size_t count = table_count(group->nodes);
    const char **names = alloc_zeroed(count, sizeof *names);
    for (size_t i = 0; i < count; i++)
        names[i] = table_key_at(group->nodes, i);
    char *folded = nodeset_fold_names(names, count);
    visible_text(out, folded);
    buffer_add_text(out, *cause ? ": " : "");
    visible_text(out, cause);
    buffer_add_byte(out, '\n');
    free(folded);
    free(names);
}

void sweep_tally_add_lines(struct buffer *out, const struct sweep_tally *steps, bool colored)
{
    static const char *const labels[KIND_COUNT] = {[KIND_DROPPED] = "dropped out",
                                                   [KIND_WARNING] = "warning",
                                                   [KIND_OUTPUT] = "output",
                                                   [KIND_NOTE] = "note"};
    size_t skipped = steps->counts[STATE_SKIPPED];
    for (size_t kind = 0; kind < KIND_COUNT; kind++) {
        if (kind == KIND_DROPPED && skipped) {
            style_add_label(out, state_name(STATE_SKIPPED), false, colored);
            buffer_format(out, "%zu step%s: %s\n", skipped, skipped == 1 ? "" : "s",
                          steps->why_skipped ? steps->why_skipped : "not started");
        }
        for (size_t i = 0; i < table_count(steps->groups[kind]); i++) {
            style_add_label(out, labels[kind] ? labels[kind] : state_name((enum state)kind),
                            !labels[kind], colored);
            add_group(out, &steps->sweep, table_value_at(steps->groups[kind], i),
                      table_key_at(steps->groups[kind], i));
        }
    }
}
