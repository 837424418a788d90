#include "clusrun/sink/comparison.h"

#include "clusrun/sink/gathering.h"
#include "common/alloc.h"
#include "common/number.h"
#include "common/table.h"
#include "common/text.h"

#include <stdlib.h>
#include <string.h>

struct node_record {
    struct compared_node shown;
    struct result results[SIDE_COUNT];
    const struct likeness *sides[SIDE_COUNT];
};

struct comparison {
    struct gathering gathering; /* its `by_stdout` has both runs, and tells stderr apart too */
    const struct display *displays[SIDE_COUNT];
    bool has_output;
    enum side side;      /* that is being played */
    struct table *nodes; /* a node_record by name */
    struct strlist texts;
    struct grouping groups;
};

static struct node_record *record_of(struct comparison *comparison, const char *name)
{
    struct node_record *record =
        table_ensure(comparison->nodes, name, strlen(name), sizeof *record);
    record->shown.name = name;
    return record;
}

struct comparison *comparison_new(const struct display *old, const struct display *now,
                                  bool has_output)
{
    struct screen *screen = screen_new(sizeof(struct comparison), now, STANDARD_CONSOLE);
    struct comparison *comparison = (struct comparison *)screen;
    screen->compares = true;
    gathering_init(comparison);
    comparison->displays[SIDE_OLD] = old;
    comparison->displays[SIDE_NEW] = now;
    comparison->has_output = has_output;
    comparison->nodes = table_new();
    for (size_t rank = 0; rank < now->node_count; rank++)
        (void)record_of(comparison, now->nodes[rank].name);
    return comparison;
}

void comparison_free(struct comparison *comparison)
{
    if (!comparison)
        return;
    grouping_free(&comparison->groups);
    table_free(comparison->nodes, free);
    strlist_free(&comparison->texts);
    gathering_free(comparison);
}

static bool take_output(void *self, const struct task *task, enum stream stream, const char *data,
                        size_t size, struct error *err)
{
    const struct comparison *comparison = self;
    return !comparison->has_output || screen_hold(self, task, stream, data, size, err);
}

static bool take_end(void *self, const struct task *task, const struct result *result,
                     struct error *err)
{
    struct comparison *comparison = self;
    enum side side = comparison->side;
    struct node_record *record = record_of(comparison, task->node->name);
    struct likeness likeness = {0};
    bool ok = true;
    for (enum stream stream = 0; stream < STREAM_COUNT; stream++)
        ok = gathering_keep(self, task, stream, &likeness.texts[stream], err) && ok;
    record->results[side] = result_copy(result, &comparison->texts);
    record->shown.results[side] = &record->results[side];
    struct result compared = *result;
    if (!comparison->has_output)
        compared.output_error = NULL;
    record->sides[side] =
        likeness_of(likeness_add_result(&comparison->gathering.by_stdout, likeness, task, &compared,
                                        comparison->displays[side]->steps));
    return ok;
}

static bool is_same_text(const char *one, const char *other)
{
    return strcmp(one ? one : "", other ? other : "") == 0;
}

/* The cause is left out, since it may hold a time or an address that is new with every try. */
static bool is_same_outcome(const struct result *old, const struct result *now)
{
    return old->state == now->state && old->has_exit == now->has_exit && old->exit == now->exit &&
           is_same_text(old->signal, now->signal) &&
           (old->state == STATE_OK || is_same_text(old->step, now->step));
}

static struct transition compare(const struct node_record *record)
{
    const struct likeness *old = record->sides[SIDE_OLD];
    const struct likeness *now = record->sides[SIDE_NEW];
    struct transition transition = {.sides = {old, now}};
    if (!old || !now) {
        transition.change = old ? CHANGE_GONE : CHANGE_ADDED;
        return transition;
    }
    bool is_in_doubt = old->is_in_doubt || now->is_in_doubt;
    bool differs = transition.outcome_differs =
        !is_same_outcome(&record->results[SIDE_OLD], &record->results[SIDE_NEW]);
    for (enum stream stream = 0; !is_in_doubt && stream < STREAM_COUNT; stream++) {
        transition.text_differs[stream] = old->texts[stream] != now->texts[stream];
        differs |= transition.text_differs[stream];
    }
    if (!differs)
        transition.change = is_in_doubt ? CHANGE_UNKNOWN : CHANGE_NONE;
    else if (old->state != STATE_OK && now->state == STATE_OK)
        transition.change = CHANGE_MENDED;
    else if (old->state == STATE_OK && now->state != STATE_OK && now->state != STATE_RUNNING &&
             now->state != STATE_SKIPPED)
        transition.change = CHANGE_FAILING;
    else
        transition.change = CHANGE_OTHER;
    return transition;
}

static void add_to_group(struct comparison *comparison, struct node_record *record)
{
    struct transition transition = compare(record);
    struct buffer key = {0};
    buffer_add_byte(&key, (char)transition.change);
    if (transition.change == CHANGE_NONE) {
        buffer_add_byte(&key, (char)transition.sides[SIDE_NEW]->state);
    } else {
        buffer_add(&key, transition.sides, sizeof transition.sides);
        buffer_add_byte(&key, (char)transition.outcome_differs);
    }
    struct node_group *group =
        grouping_add_bytes(&comparison->groups, key.data, key.size, record->shown.name);
    if (!group->data)
        group->data = alloc_bytes(&transition, sizeof transition);
    record->shown.group = group;
    buffer_free(&key);
}

static int compare_groups(const void *one, const void *other)
{
    const struct node_group *left = *(struct node_group *const *)one;
    const struct node_group *right = *(struct node_group *const *)other;
    if (transition_of(left)->change != transition_of(right)->change)
        return transition_of(left)->change < transition_of(right)->change ? -1 : 1;
    if (left->count != right->count)
        return left->count > right->count ? -1 : 1;
    return (left->place > right->place) - (left->place < right->place);
}

static bool take_finish(void *self, const struct tally *tally, struct error *err)
{
    struct comparison *comparison = self;
    (void)tally;
    (void)err;
    if (comparison->side == SIDE_NEW)
        return true;
    for (size_t i = 0; i < table_count(comparison->nodes); i++)
        add_to_group(comparison, table_value_at(comparison->nodes, i));
    grouping_sort(&comparison->groups, compare_groups);
    return true;
}

struct sink comparison_sink(struct comparison *comparison, enum side side)
{
    static const struct sink_type type = {
        .output = take_output, .end = take_end, .finish = take_finish};
    comparison->side = side;
    return (struct sink){&type, comparison};
}

const struct display *comparison_display(const struct comparison *comparison, enum side side)
{
    return comparison->displays[side];
}

bool comparison_has_output(const struct comparison *comparison)
{
    return comparison->has_output;
}

size_t comparison_node_count(const struct comparison *comparison)
{
    return table_count(comparison->nodes);
}

const struct compared_node *comparison_node(const struct comparison *comparison, size_t index)
{
    return &((const struct node_record *)table_value_at(comparison->nodes, index))->shown;
}

const struct grouping *comparison_groups(const struct comparison *comparison)
{
    return &comparison->groups;
}

const struct transition *transition_of(const struct node_group *group)
{
    return group->data;
}

bool comparison_shows(const struct comparison *comparison, const struct node_group *group)
{
    const struct likeness *now = transition_of(group)->sides[SIDE_NEW];
    return transition_of(group)->change != CHANGE_NONE &&
           (!comparison->displays[SIDE_NEW]->view.failures_only || (now && now->state != STATE_OK));
}

size_t comparison_count(const struct comparison *comparison, enum node_change change)
{
    size_t count = 0;
    for (size_t i = 0; i < comparison->groups.count; i++)
        if (transition_of(comparison->groups.groups[i])->change == change)
            count += comparison->groups.groups[i]->count;
    return count;
}

const char *change_words(enum node_change change)
{
    static const char *const words[CHANGE_COUNT] = {
        [CHANGE_FAILING] = "newly failing", [CHANGE_MENDED] = "mended",
        [CHANGE_OTHER] = "changed",         [CHANGE_UNKNOWN] = "not compared",
        [CHANGE_ADDED] = "only now",        [CHANGE_GONE] = "only before",
        [CHANGE_NONE] = "unchanged"};
    return words[change];
}

void comparison_add_counts(struct buffer *out, const struct comparison *comparison)
{
    size_t differing = 0;
    for (enum node_change change = CHANGE_FAILING; change <= CHANGE_OTHER; change++)
        differing += comparison_count(comparison, change);
    size_t compared = differing + comparison_count(comparison, CHANGE_NONE);
    if (compared)
        buffer_format(out, "%zu of %zu node%s differ%s in %s", differing, compared,
                      plural(compared), differing == 1 || compared == 1 ? "s" : "",
                      comparison->has_output ? "outcome or output" : "outcome");
    else
        buffer_add_text(out, "no node could be compared");
}

void comparison_add_lines(struct buffer *out, const struct comparison *comparison)
{
    for (enum node_change change = 0; change < CHANGE_NONE; change++) {
        struct node_group nodes = {0};
        for (size_t i = 0; i < comparison_node_count(comparison); i++) {
            const struct compared_node *node = comparison_node(comparison, i);
            if (transition_of(node->group)->change == change)
                node_group_add(&nodes, node->name);
        }
        if (!nodes.count)
            continue;
        buffer_format(out, "  %-14s", change_words(change));
        node_group_show(out, &nodes);
        buffer_add_text(out, change == CHANGE_UNKNOWN ? ": the output is not whole\n" : "\n");
        free(nodes.names);
    }
}

void transition_add_outcome(struct buffer *out, const struct transition *transition, enum side side)
{
    const struct likeness *likeness = transition->sides[side];
    const char *state = state_name(likeness->state);
    if (!text_starts_with(likeness->remark, state))
        buffer_format(out, "%s%s", state, *likeness->remark ? "; " : "");
    buffer_add_text(out, likeness->remark);
}
