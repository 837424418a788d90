#include "clusrun/sink/likeness.h"

#include "clusrun/model/step_words.h"
#include "common/alloc.h"
#include "common/visible.h"

static const struct node_group *add(struct grouping *grouping, struct likeness likeness,
                                    const struct task *task)
{
    struct buffer key = {0};
    buffer_add(&key, likeness.texts, sizeof likeness.texts);
    buffer_add_byte(&key, (char)likeness.state);
    buffer_add_byte(&key, (char)likeness.is_in_doubt);
    buffer_add_byte(&key, (char)likeness.was_run);
    size_t remark_at = key.size;
    buffer_add_text(&key, likeness.remark);
    struct node_group *group = grouping_add_bytes(grouping, key.data, key.size, task->node->name);
    buffer_free(&key);

    if (!group->data) {
        likeness.remark = group->key + remark_at; /* the caller's copy does not last */
        likeness.first_rank = task->rank;
        group->data = alloc_bytes(&likeness, sizeof likeness);
    }
    struct likeness *shared = group->data;
    if (task->rank < shared->first_rank)
        shared->first_rank = task->rank;
    return group;
}

const struct node_group *likeness_add(struct grouping *grouping, struct likeness likeness,
                                      const struct task *task)
{
    likeness.was_run = true;
    return add(grouping, likeness, task);
}

/* A cancelled node counts as run, since its record does not say whether it was. */
static bool was_run(const struct result *result)
{
    return !result_was_never_sent(
        &(struct result){.state = result->state, .steps_done = result->steps_done});
}

/* A result as a remark: `failed, exit 3`; nothing for a plain success. */
static void add_outcome(struct buffer *out, const struct result *result,
                        const struct strlist *steps)
{
    size_t start = out->size;
    bool has_cause = result->error || result->signal || result->has_exit;
    if (result->state != STATE_OK || result->exit != 0) {
        buffer_add_text(out, state_name(result->state));
        /* Why nodes were not reached is in the summary, and may differ for each. */
        if (was_run(result) && has_cause) {
            buffer_add_text(out, ", ");
            step_add_cause(out, result, steps);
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

const struct node_group *likeness_add_result(struct grouping *grouping, struct likeness likeness,
                                             const struct task *task, const struct result *result,
                                             const struct strlist *steps)
{
    struct buffer remark = {0};
    add_outcome(&remark, result, steps);
    likeness.was_run = was_run(result);
    likeness.state = result->state;
    likeness.is_in_doubt = result->output_error != NULL;
    likeness.remark = buffer_text(&remark);
    const struct node_group *group = add(grouping, likeness, task);
    buffer_free(&remark);
    return group;
}

const struct likeness *likeness_of(const struct node_group *group)
{
    return group->data;
}

bool likeness_was_run(const struct node_group *group)
{
    return likeness_of(group)->was_run;
}

static int compare_groups(const void *one, const void *other)
{
    const struct node_group *left = *(struct node_group *const *)one;
    const struct node_group *right = *(struct node_group *const *)other;
    if (likeness_was_run(left) != likeness_was_run(right))
        return likeness_was_run(left) ? -1 : 1;
    if (left->count != right->count)
        return left->count > right->count ? -1 : 1;
    const struct likeness *of_left = likeness_of(left);
    const struct likeness *of_right = likeness_of(right);
    if ((of_left->state == STATE_OK) != (of_right->state == STATE_OK))
        return of_left->state == STATE_OK ? -1 : 1;
    return (of_left->first_rank > of_right->first_rank) -
           (of_left->first_rank < of_right->first_rank);
}

void likeness_sort(struct grouping *grouping)
{
    grouping_sort(grouping, compare_groups);
}

static const char *what_cannot_be_seen(const struct node_group *group)
{
    const struct text *out = likeness_of(group)->texts[STREAM_OUT];
    const struct text *err = likeness_of(group)->texts[STREAM_ERR];
    const struct text *text = out ? out : err;
    if ((out && out->is_cut) || (err && err->is_cut))
        return "cut short: it could not be held in a temporary file";
    if (!text || likeness_of(group)->is_in_doubt)
        return NULL;
    if (!text->size && likeness_was_run(group))
        return err && err->size ? NULL : "no output";
    return text->lacks_newline ? "no newline at the end" : NULL;
}

void likeness_add_label(struct buffer *out, const struct node_group *group)
{
    const char *remark = likeness_of(group)->remark;
    const char *unseen = what_cannot_be_seen(group);
    node_group_show(out, group);
    buffer_format(out, " (%zu)%s%s", group->count, *remark ? ": " : "", remark);
    if (unseen)
        buffer_format(out, "%s%s", *remark ? "; " : ": ", unseen);
}
