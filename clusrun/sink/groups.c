#include "clusrun/sink/groups.h"

#include "clusrun/model/summary.h"
#include "common/alloc.h"
#include "common/table.h"
#include "common/visible.h"
#include "hostlists/nodeset.h"

#include <stdlib.h>
#include <string.h>

void group_add_member(struct group *group, const struct task *task)
{
    if (!group->count || task->rank < group->first_rank)
        group->first_rank = task->rank;
    group->members = alloc_grow(group->members, &group->capacity, group->count + 1, sizeof *task);
    group->members[group->count++] = *task;
}

const struct group *groups_add(struct groups *groups, struct likeness likeness,
                               const struct task *task)
{
    struct buffer key = {0};
    buffer_add(&key, likeness.texts, sizeof likeness.texts);
    buffer_add_byte(&key, (char)likeness.state);
    buffer_add_byte(&key, (char)likeness.is_in_doubt);
    buffer_add_text(&key, likeness.remark);

    if (!groups->by_likeness)
        groups->by_likeness = table_new();
    void **slot = table_slot(groups->by_likeness, key.data, key.size);
    if (!*slot) {
        struct group *group = *slot = alloc_zeroed(1, sizeof *group);
        group->likeness = likeness;
        group->likeness.remark = alloc_text(likeness.remark);
        groups->items =
            alloc_grow(groups->items, &groups->capacity, groups->count + 1, sizeof(struct group *));
        groups->items[groups->count++] = group;
    }
    group_add_member(*slot, task);
    buffer_free(&key);
    return *slot;
}

static void group_free(void *self)
{
    struct group *group = self;
    free((char *)group->likeness.remark);
    free(group->members);
    free(group);
}

void groups_free(struct groups *groups)
{
    table_free(groups->by_likeness, group_free);
    free(groups->items);
    *groups = (struct groups){0};
}

static bool was_run(enum state state)
{
    return state != STATE_SKIPPED && state != STATE_UNREACHABLE && state != STATE_UNTRUSTED &&
           state != STATE_DENIED;
}

bool group_was_run(const struct group *group)
{
    return was_run(group->likeness.state);
}

static int compare_groups(const void *one, const void *other)
{
    const struct group *left = *(struct group *const *)one;
    const struct group *right = *(struct group *const *)other;
    if (group_was_run(left) != group_was_run(right))
        return group_was_run(left) ? -1 : 1;
    if (left->count != right->count)
        return left->count > right->count ? -1 : 1;
    if ((left->likeness.state == STATE_OK) != (right->likeness.state == STATE_OK))
        return left->likeness.state == STATE_OK ? -1 : 1;
    return (left->first_rank > right->first_rank) - (left->first_rank < right->first_rank);
}

void groups_sort(struct groups *groups)
{
    if (groups->count)
        qsort(groups->items, groups->count, sizeof(struct group *), compare_groups);
    for (size_t i = 0; i < groups->count; i++)
        groups->items[i]->place = i;
}

void group_add_nodes(struct buffer *out, const struct group *group)
{
    const char **names = alloc_zeroed(group->count, sizeof *names);
    for (size_t i = 0; i < group->count; i++)
        names[i] = group->members[i].node->name;
    char *folded = nodeset_fold_names(names, group->count);
    visible_text(out, folded);
    free(folded);
    free(names);
}

static const char *what_cannot_be_seen(const struct group *group)
{
    const struct text *out = group->likeness.texts[STREAM_OUT];
    const struct text *err = group->likeness.texts[STREAM_ERR];
    const struct text *text = out ? out : err;
    if ((out && out->is_cut) || (err && err->is_cut))
        return "cut short: it could not be held in a temporary file";
    if (!text || group->likeness.is_in_doubt)
        return NULL;
    if (!text->size && group_was_run(group))
        return err && err->size ? NULL : "no output";
    return text->lacks_newline ? "no newline at the end" : NULL;
}

void group_add_label(struct buffer *out, const struct group *group)
{
    const char *remark = group->likeness.remark;
    const char *unseen = what_cannot_be_seen(group);
    group_add_nodes(out, group);
    buffer_format(out, " (%zu)%s%s", group->count, *remark ? ": " : "", remark);
    if (unseen)
        buffer_format(out, "%s%s", *remark ? "; " : ": ", unseen);
}

void remark_add_outcome(struct buffer *out, const struct result *result)
{
    size_t start = out->size;
    bool has_cause = result->error || result->signal || result->has_exit;
    if (result->state != STATE_OK || result->exit != 0) {
        buffer_add_text(out, state_name(result->state));
        /* Why nodes were not reached is in the summary, and may differ for each. */
        if (was_run(result->state) && has_cause) {
            buffer_add_text(out, ", ");
            summary_add_cause(out, result);
        }
        if (result->has_exit && result->error)
            buffer_format(out, ", exit %d", result->exit);
    }
    if (result->is_earlier)
        buffer_add_text(out, "; from an earlier try");
    if (result->output_open)
        buffer_add_text(out, out->size > start ? "; output may be cut short"
                                               : "output may be cut short");
    if (result->output_error) {
        buffer_add_text(out, out->size > start ? "; output: " : "output: ");
        visible_text(out, result->output_error);
    }
}
