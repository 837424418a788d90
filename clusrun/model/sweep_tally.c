#include "clusrun/model/sweep_tally.h"

#include "clusrun/model/grouping.h"
#include "clusrun/model/remark.h"
#include "clusrun/model/style.h"
#include "common/alloc.h"
#include "common/number.h"
#include "common/table.h"
#include "common/visible.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define OTHER_CAUSES "other causes, which `clusrun report --format json` lists"

enum {
    MOST_CAUSES = 10,  /* lines for one section */
    MOST_SPANS = 4096, /* kept for a line, since tasks end out of order */
    SHOWN_SPANS = 12
};

/* The sections of the summary: one for each state, then these. */
enum {
    SECTION_DROPPED = STATE_COUNT,
    SECTION_REMARKS, /* the first of REMARK_COUNT */
    SECTION_COUNT = SECTION_REMARKS + REMARK_COUNT
};

/* Positions in the sweep, with both ends included. */
struct position_span {
    size_t first;
    size_t last;
};

/* The tasks that share a cause. */
struct cause_group {
    size_t count;
    struct position_span *spans; /* in order, and never adjacent */
    size_t span_count;
    size_t span_capacity;
    struct table *nodes; /* as its keys, so that each is there once */
};

struct sweep_tally {
    struct sweep sweep;
    size_t counts[STATE_COUNT];
    struct table *groups[SECTION_COUNT]; /* by cause */
    const char *why_skipped;
};

struct sweep_tally *sweep_tally_new(const struct sweep *sweep)
{
    struct sweep_tally *tally = alloc_zeroed(1, sizeof *tally);
    tally->sweep = *sweep;
    tally->counts[STATE_SKIPPED] = sweep->count;
    for (size_t section = 0; section < SECTION_COUNT; section++)
        tally->groups[section] = table_new();
    return tally;
}

static void free_group(void *value)
{
    struct cause_group *group = value;
    table_free(group->nodes, NULL);
    free(group->spans);
    free(group);
}

void sweep_tally_free(struct sweep_tally *tally)
{
    for (size_t section = 0; tally && section < SECTION_COUNT; section++)
        table_free(tally->groups[section], free_group);
    free(tally);
}

static void add_position(struct cause_group *group, size_t position)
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
        group->spans[at] = (struct position_span){position, position};
    }
}

static void add_to_group(struct sweep_tally *tally, size_t section, const char *cause,
                         const char *node, const struct result *result)
{
    if (!cause)
        return;
    struct table *groups = tally->groups[section];
    if (table_count(groups) >= MOST_CAUSES - 1 && !table_get(groups, cause, strlen(cause)))
        cause = OTHER_CAUSES;
    struct cause_group *group = table_ensure(groups, cause, strlen(cause), sizeof *group);
    if (!group->nodes)
        group->nodes = table_new();
    *table_slot(group->nodes, node, strlen(node)) = group;
    size_t position = 0;
    if (result->has_index && sweep_find(&tally->sweep, result->index, &position))
        add_position(group, position);
}

void sweep_tally_add(struct sweep_tally *tally, const char *node, const struct result *result)
{
    if (result->state == STATE_SKIPPED)
        return;
    struct buffer cause = {0};
    if (!result->has_index)
        buffer_format(&cause, "%s: ", state_name(result->state));
    result_add_cause(&cause, result);
    if (result->state != STATE_OK)
        add_to_group(tally, result->has_index ? result->state : SECTION_DROPPED,
                     buffer_text(&cause), node, result);
    buffer_free(&cause);
    if (!result->has_index)
        return;
    tally->counts[STATE_SKIPPED]--;
    tally->counts[result->state]++;
    for (enum remark remark = 0; remark < REMARK_COUNT; remark++) {
        /* The two remarks on the output share a section, and so its limit on lines. */
        size_t shared = remark == REMARK_OUTPUT_OPEN ? REMARK_OUTPUT_ERROR : remark;
        add_to_group(tally, SECTION_REMARKS + shared, remark_text(remark, result), node, result);
    }
}

void sweep_tally_explain_skipped(struct sweep_tally *tally, const char *reason)
{
    tally->why_skipped = reason;
}

size_t sweep_tally_total(const struct sweep_tally *tally)
{
    return tally->sweep.count;
}

size_t sweep_tally_count(const struct sweep_tally *tally, enum state state)
{
    return tally->counts[state];
}

static void add_indexes(struct buffer *out, const struct sweep *sweep,
                        const struct cause_group *group)
{
    size_t shown = 0;
    buffer_add_text(out, group->count == 1 ? "step " : "steps ");
    for (size_t i = 0; i < group->span_count && i < SHOWN_SPANS; i++) {
        struct position_span span = group->spans[i];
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

static void add_group(struct buffer *out, const struct sweep *sweep,
                      const struct cause_group *group, const char *cause)
{
    if (group->count)
        add_indexes(out, sweep, group);
    struct node_group nodes = {0};
    for (size_t i = 0; i < table_count(group->nodes); i++)
        node_group_add(&nodes, table_key_at(group->nodes, i));
    node_group_show(out, &nodes);
    free(nodes.names);
    buffer_add_text(out, *cause ? ": " : "");
    visible_text(out, cause);
    buffer_add_byte(out, '\n');
}

static const char *label_of(size_t section)
{
    if (section >= SECTION_REMARKS)
        return remark_label((enum remark)(section - SECTION_REMARKS));
    return section == SECTION_DROPPED ? "dropped out" : state_name((enum state)section);
}

void sweep_tally_add_lines(struct buffer *out, const struct sweep_tally *tally, bool colored)
{
    size_t skipped = tally->counts[STATE_SKIPPED];
    for (size_t section = 0; section < SECTION_COUNT; section++) {
        if (section == SECTION_DROPPED && skipped) {
            style_add_label(out, state_name(STATE_SKIPPED), false, colored);
            buffer_format(out, "%zu step%s: %s\n", skipped, plural(skipped),
                          tally->why_skipped ? tally->why_skipped : "not started");
        }
        for (size_t i = 0; i < table_count(tally->groups[section]); i++) {
            style_add_label(out, label_of(section),
                            section < STATE_COUNT && section != STATE_RUNNING, colored);
            add_group(out, &tally->sweep, table_value_at(tally->groups[section], i),
                      table_key_at(tally->groups[section], i));
        }
    }
}
