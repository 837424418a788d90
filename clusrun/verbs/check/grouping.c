#include "clusrun/verbs/check/grouping.h"

#include "common/alloc.h"
#include "common/table.h"
#include "common/visible.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_LINES = 6
};

struct group {
    const char *text;
    size_t order;
    size_t size;
};

struct member {
    const char *node;
    struct group *group;
};

struct grouping {
    struct table *groups;
    struct member *members;
    size_t count;
    size_t capacity;
};

struct grouping *grouping_new(void)
{
    struct grouping *grouping = alloc_zeroed(1, sizeof *grouping);
    grouping->groups = table_new();
    return grouping;
}

void grouping_add(struct grouping *grouping, const char *text, const char *node)
{
    void **slot = table_slot(grouping->groups, text, strlen(text));
    if (!*slot)
        *slot = alloc_zeroed(1, sizeof(struct group));
    struct group *group = *slot;
    group->size++;
    grouping->members = alloc_grow(grouping->members, &grouping->capacity, grouping->count + 1,
                                   sizeof *grouping->members);
    grouping->members[grouping->count++] = (struct member){node, group};
}

void grouping_add_text(struct buffer *out, const char *text)
{
    struct buffer shown = {0};
    visible_text(&shown, text);
    for (const char *at = buffer_text(&shown); *at; at++) {
        if (*at == '|')
            buffer_add_text(out, "\\x7c");
        else
            buffer_add_byte(out, *at);
    }
    buffer_free(&shown);
}

static int largest_first(const void *one, const void *other)
{
    const struct group *left = ((const struct member *)one)->group;
    const struct group *right = ((const struct member *)other)->group;
    if (left->size != right->size)
        return left->size > right->size ? -1 : 1;
    return (left->order > right->order) - (left->order < right->order);
}

static void add_heading(struct buffer *out, struct heading heading, bool colored)
{
    static const char *const colors[] = {"\x1b[32m", "\x1b[33m", "\x1b[31m", "\x1b[35m"};
    buffer_format(out, "%s%-8s%s  ", colored ? colors[heading.grade] : "",
                  grade_name(heading.grade), colored ? "\x1b[0m" : "");
    size_t start = out->size;
    grouping_add_text(out, heading.subject);
    while (out->size - start < (size_t)heading.width)
        buffer_add_byte(out, ' ');
    buffer_add_text(out, "  ");
}

static void add_members(struct buffer *out, const struct member *members, size_t count,
                        const char *text)
{
    const char **names = alloc_zeroed(count, sizeof *names);
    for (size_t i = 0; i < count; i++)
        names[i] = members[i].node;
    char *folded = nodeset_fold_names(names, count);
    grouping_add_text(out, folded);
    buffer_add_text(out, *text ? ": " : "");
    grouping_add_text(out, text);
    buffer_add_byte(out, '\n');
    free(folded);
    free(names);
}

void grouping_finish(struct grouping *grouping, struct buffer *out, struct heading heading,
                     struct report_style style)
{
    size_t groups = table_count(grouping->groups);
    for (size_t i = 0; i < groups; i++) {
        struct group *group = table_value_at(grouping->groups, i);
        group->text = table_key_at(grouping->groups, i);
        group->order = i;
    }
    if (groups)
        qsort(grouping->members, grouping->count, sizeof *grouping->members, largest_first);

    size_t shown = groups <= MOST_LINES || style.complete ? groups : MOST_LINES - 1;
    size_t done = 0;
    for (size_t line = 0; line < shown; line++) {
        const struct group *group = grouping->members[done].group;
        add_heading(out, heading, style.colored);
        add_members(out, grouping->members + done, group->size, group->text);
        done += group->size;
    }
    if (shown < groups) {
        char *text = alloc_format("%zu other findings, which --verbose lists", groups - shown);
        add_heading(out, heading, style.colored);
        add_members(out, grouping->members + done, grouping->count - done, text);
        free(text);
    }
    table_free(grouping->groups, free);
    free(grouping->members);
    free(grouping);
}
