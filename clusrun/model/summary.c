#include "clusrun/model/summary.h"

#include "clusrun/model/sweep_tally.h"
#include "common/alloc.h"
#include "common/table.h"
#include "common/visible.h"
#include "hostlists/nodeset.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_CAUSES = 10, /* lines for one kind */
    LABEL_WIDTH = 11
};

#define RED "\x1b[31m"
#define YELLOW "\x1b[33m"
#define PLAIN "\x1b[0m"

/* The nodes that have one cause in common. */
struct group {
    const char *cause;
    size_t order;
    const char **names;
    size_t count;
    size_t capacity;
};

/* What there is to say about a node besides its state. */
struct remark {
    const char *label;
    const char *(*text)(const struct result *result);
};

static const char *unconfirmed_stop(const struct result *result)
{
    return result->still_running ? SUMMARY_UNCONFIRMED_STOP : NULL;
}

static const char *output_error(const struct result *result)
{
    return result->output_error;
}

static const char *output_open(const struct result *result)
{
    return result->output_open ? SUMMARY_OUTPUT_OPEN : NULL;
}

static const char *note(const struct result *result)
{
    return result->note;
}

static const struct remark remarks[] = {
    {"warning", unconfirmed_stop},
    {"output", output_error},
    {"output", output_open},
    {"note", note},
};

void summary_add_cause(struct buffer *out, const struct result *result)
{
    if (result->error) {
        visible_text(out, result->error);
    } else if (result->signal) {
        buffer_add_text(out, "signal ");
        visible_text(out, result->signal);
    } else if (result->has_exit) {
        buffer_format(out, "exit %d", result->exit);
    }
}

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

static void group_add(struct group *group, const char *name)
{
    group->names = alloc_grow(group->names, &group->capacity, group->count + 1, sizeof name);
    group->names[group->count++] = name;
}

static void group_free(void *value)
{
    struct group *group = value;
    free(group->names);
    free(group);
}

static void file_under(struct table *groups, const struct buffer *cause, const char *name)
{
    void **group = table_slot(groups, buffer_text(cause), cause->size);
    if (!*group)
        *group = alloc_zeroed(1, sizeof(struct group));
    group_add(*group, name);
}

static int largest_first(const void *one, const void *other)
{
    const struct group *left = one;
    const struct group *right = other;
    if (left->count != right->count)
        return left->count > right->count ? -1 : 1;
    return left->order < right->order ? -1 : 1;
}

static void add_label(struct buffer *out, const char *label, const char *color)
{
    buffer_format(out, "  %s%-*s%s ", color ? color : "", LABEL_WIDTH, label, color ? PLAIN : "");
}

void summary_add_label(struct buffer *out, const char *label, bool is_failure, bool colored)
{
    add_label(out, label, !colored ? NULL : is_failure ? RED : YELLOW);
}

static void add_line(struct buffer *out, const char *label, const char *color,
                     const struct group *group)
{
    char *nodes = nodeset_fold_names(group->names, group->count);
    add_label(out, label, color);
    visible_text(out, nodes);
    buffer_format(out, "%s%s\n", *group->cause ? ": " : "", group->cause);
    free(nodes);
}

/* Frees the groups. */
static void add_groups(struct buffer *out, const char *label, const char *color,
                       struct table *groups)
{
    size_t count = table_count(groups);
    struct group *sorted = alloc_zeroed(count, sizeof *sorted);
    for (size_t i = 0; i < count; i++) {
        sorted[i] = *(const struct group *)table_value_at(groups, i);
        sorted[i].cause = table_key_at(groups, i);
        sorted[i].order = i;
    }
    qsort(sorted, count, sizeof *sorted, largest_first);

    size_t shown = count <= MOST_CAUSES ? count : MOST_CAUSES - 1;
    for (size_t i = 0; i < shown; i++)
        add_line(out, label, color, &sorted[i]);
    if (shown < count) {
        char *cause = alloc_format("%zu other causes, which `clusrun report --format json` lists",
                                   count - shown);
        struct group rest = {.cause = cause};
        for (size_t i = shown; i < count; i++)
            for (size_t member = 0; member < sorted[i].count; member++)
                group_add(&rest, sorted[i].names[member]);
        add_line(out, label, color, &rest);
        free(rest.names);
        free(cause);
    }
    free(sorted);
    table_free(groups, group_free);
}

static struct table *group_by_cause(const struct tally *tally, enum state state)
{
    struct table *groups = table_new();
    struct buffer cause = {0};
    for (size_t rank = 0; rank < tally_size(tally); rank++) {
        if (tally_result(tally, rank)->state != state)
            continue;
        buffer_truncate(&cause, 0);
        summary_add_cause(&cause, tally_result(tally, rank));
        file_under(groups, &cause, tally_node(tally, rank)->name);
    }
    buffer_free(&cause);
    return groups;
}

static struct table *group_by_remark(const struct tally *tally, const struct remark *remark)
{
    struct table *groups = table_new();
    struct buffer shown = {0};
    for (size_t rank = 0; rank < tally_size(tally); rank++) {
        const char *text = remark->text(tally_result(tally, rank));
        if (!text)
            continue;
        buffer_truncate(&shown, 0);
        visible_text(&shown, text);
        file_under(groups, &shown, tally_node(tally, rank)->name);
    }
    buffer_free(&shown);
    return groups;
}

void summary_add(struct buffer *out, const struct tally *tally, bool colored)
{
    const struct sweep_tally *steps = tally_of_sweep(tally);
    if (steps)
        buffer_format(out, "%zu step%s on ", sweep_tally_total(steps),
                      sweep_tally_total(steps) == 1 ? "" : "s");
    buffer_format(out, "%zu node%s: ", tally_size(tally), tally_size(tally) == 1 ? "" : "s");
    summary_add_counts(out, tally);
    buffer_add_byte(out, '\n');
    if (steps) {
        sweep_tally_add_lines(out, steps, colored);
        return;
    }
    for (unsigned position = 1; position < STATE_COUNT; position++) {
        enum state state = state_at(position);
        const char *color = state == STATE_SKIPPED ? YELLOW : RED;
        if (tally_count(tally, state))
            add_groups(out, state_name(state), colored ? color : NULL,
                       group_by_cause(tally, state));
    }
    for (size_t i = 0; i < COUNT_OF(remarks); i++)
        add_groups(out, remarks[i].label, colored ? YELLOW : NULL,
                   group_by_remark(tally, &remarks[i]));
}

static void add_row(struct buffer *out, int name_width, const char *name,
                    const struct result *result)
{
    buffer_format(out, "%-*s  %-*s ", name_width, name, LABEL_WIDTH, state_name(result->state));
    if (result->has_exit)
        buffer_format(out, "%4d", result->exit);
    else
        buffer_add_text(out, "   -");
    buffer_format(out, " %9.3f", (double)result->duration / 1000);
    if (result->error || result->signal) {
        buffer_add_text(out, "  ");
        summary_add_cause(out, result);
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
    buffer_format(out, "%-*s  %-*s EXIT   SECONDS  CAUSE\n", (int)width, "NODE", LABEL_WIDTH,
                  "STATE");
    for (size_t rank = 0; rank < tally_size(tally); rank++)
        add_row(out, (int)width, tally_node(tally, rank)->name, tally_result(tally, rank));
}
