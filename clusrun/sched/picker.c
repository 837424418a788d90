/*
 * Nodes that agree in all that matters here form a lane, and only the first of a lane can be next.
 * A lane is either among the candidates, or waits at one gate that it found shut. When a gate gets
 * room, only its first lane becomes a candidate again, and that one fetches the next if room is
 * left. So the end of a node never makes us look at all that wait.
 */
#include "clusrun/sched/picker.h"

#include "common/alloc.h"
#include "common/table.h"

#include <stdlib.h>
#include <string.h>

#define NO_RANK SIZE_MAX

enum {
    LONGEST_NAMES = 100 /* in a cause, which each skipped node repeats */
};

/* Nodes in a row, linked through an array by rank. */
struct chain {
    size_t first;
    size_t last;
};

struct gate {
    size_t room_for;
    size_t inside;
    struct lane *waiting; /* a heap */
};

/* One value of a limited attribute, such as one rack. */
struct places {
    struct gate held;       /* by nodes that are taken or down; for a node that is not down */
    struct gate taken;      /* for a node that is down, and so holds a place already */
    struct node_group kept; /* the nodes that hold a place for the rest of the round */
    char *cause;
};

struct lane {
    struct lane *left; /* in the one heap that it is in */
    struct lane *right;
    struct gate *woken_by;
    struct chain nodes; /* those that are left */
    size_t stage;
    bool is_down;
    bool is_at_work;         /* on a durable command of an earlier try */
    struct places *places[]; /* by limit */
};

struct limit {
    struct attribute_limit rule;
    struct table *values; /* to struct places */
};

struct picked_node {
    struct lane *lane;
    bool was_taken;
};

struct picker {
    const struct targets *targets;
    const struct round *round;
    struct limit *limits;
    size_t limit_count;

    struct picked_node *nodes; /* these three are by rank */
    size_t *next_in_lane;
    size_t *next_in_stage;
    struct table *lanes;
    struct table *stages; /* to struct stage, in the order of their numbers */

    struct lane *candidates; /* a heap */
    size_t taken;            /* nodes that have not ended yet */
    size_t stage;            /* of those */
};

struct stage {
    size_t number;
    struct chain nodes;
};

static bool goes_before(const struct lane *one, const struct lane *other)
{
    if (one->stage != other->stage)
        return one->stage < other->stage;
    if (one->is_at_work != other->is_at_work)
        return one->is_at_work;
    return one->is_down != other->is_down ? one->is_down : one->nodes.first < other->nodes.first;
}

/* The heaps are skew heaps, which need no memory of their own. NULL is an empty one. */
static struct lane *heap_merge(struct lane *one, struct lane *other)
{
    struct lane *top = NULL;
    struct lane **link = &top;
    while (one && other) {
        struct lane *first = goes_before(one, other) ? one : other;
        other = first == one ? other : one;
        one = first->right;
        first->right = first->left;
        *link = first;
        link = &first->left;
    }
    *link = one ? one : other;
    return top;
}

static void heap_push(struct lane **heap, struct lane *lane)
{
    lane->left = lane->right = NULL;
    *heap = heap_merge(*heap, lane);
}

static struct lane *heap_pop(struct lane **heap)
{
    struct lane *top = *heap;
    *heap = heap_merge(top->left, top->right);
    return top;
}

static void chain_add(struct chain *chain, size_t *next, size_t rank, bool is_first)
{
    *(is_first ? &chain->first : &next[chain->last]) = rank;
    chain->last = rank;
    next[rank] = NO_RANK;
}

static struct places *places_of(const struct limit *limit, const struct node *node)
{
    const char *value = node_attribute(node, limit->rule.attribute);
    struct places *places = table_ensure(limit->values, value, strlen(value), sizeof *places);
    places->held.room_for = places->taken.room_for = limit->rule.most;
    return places;
}

/* Such a node goes first, so that it counts against the fanout and the batch. */
static bool is_at_work(const struct round *round, size_t rank)
{
    return round->earlier && round->earlier[rank].spool;
}

/*
 * Under --max-per, the nodes that are down get stages of their own, before all others: the place
 * that one of them frees may be needed in any stage.
 */
static size_t add_to_stage(struct picker *picker, size_t rank, bool is_down, struct buffer *key)
{
    const char *attribute = picker->round->rollout.batch_by;
    buffer_truncate(key, 0);
    buffer_add_byte(key, attribute && is_down && picker->limit_count ? '-' : '+');
    if (attribute)
        buffer_add_text(key, node_attribute(&picker->targets->nodes[rank], attribute));
    size_t known = table_count(picker->stages);
    struct stage *stage = table_ensure(picker->stages, key->data, key->size, sizeof *stage);
    bool is_new = table_count(picker->stages) > known;
    if (is_new)
        stage->number = known;
    chain_add(&stage->nodes, picker->next_in_stage, rank, is_new);
    return stage->number;
}

static void add_to_lane(struct picker *picker, size_t rank, bool is_down, struct buffer *key)
{
    size_t stage = add_to_stage(picker, rank, is_down, key);
    buffer_truncate(key, 0);
    for (size_t i = 0; i < picker->limit_count; i++) {
        void *places = places_of(&picker->limits[i], &picker->targets->nodes[rank]);
        buffer_add(key, (const void *)&places, sizeof places);
    }
    size_t places_size = key->size;
    buffer_add(key, &stage, sizeof stage);
    buffer_add(key, &is_down, sizeof is_down);
    buffer_add_byte(key, is_at_work(picker->round, rank) ? '+' : '-');

    size_t known = table_count(picker->lanes);
    struct lane *lane =
        table_ensure(picker->lanes, key->data, key->size, sizeof *lane + places_size);
    bool is_new = table_count(picker->lanes) > known;
    chain_add(&lane->nodes, picker->next_in_lane, rank, is_new);
    picker->nodes[rank].lane = lane;
    if (is_new) {
        lane->stage = stage;
        lane->is_down = is_down;
        lane->is_at_work = is_at_work(picker->round, rank);
        memcpy((void *)lane->places, key->data, places_size);
    }
}

static void hold_places(struct picker *picker, size_t rank)
{
    const struct node *node = &picker->targets->nodes[rank];
    for (size_t i = 0; i < picker->limit_count; i++) {
        struct places *places = places_of(&picker->limits[i], node);
        places->held.inside++;
        if (!picker->round->wanted[rank])
            node_group_add(&places->kept, node->name);
    }
}

struct picker *picker_new(const struct targets *targets, const struct round *round)
{
    size_t limit_count = round->rollout.max_per.count;
    struct picker *picker = alloc_zeroed(1, sizeof *picker);
    *picker = (struct picker){.targets = targets,
                              .round = round,
                              .limits = alloc_zeroed(limit_count, sizeof(struct limit)),
                              .limit_count = limit_count,
                              .nodes = alloc_zeroed(targets->count, sizeof(struct picked_node)),
                              .next_in_lane = alloc_zeroed(targets->count, sizeof(size_t)),
                              .next_in_stage = alloc_zeroed(targets->count, sizeof(size_t)),
                              .lanes = table_new(),
                              .stages = table_new()};
    for (size_t i = 0; i < limit_count; i++)
        picker->limits[i] = (struct limit){rollout_limit(&round->rollout, i), table_new()};

    struct buffer key = {0};
    for (size_t rank = 0; rank < targets->count; rank++)
        if (round->wanted[rank] && is_at_work(round, rank))
            add_to_lane(picker, rank, round_is_down(round, rank), &key);
    for (size_t rank = 0; rank < targets->count; rank++) {
        if (!round_is_down(round, rank))
            continue;
        hold_places(picker, rank);
        if (round->wanted[rank] && !is_at_work(round, rank))
            add_to_lane(picker, rank, true, &key);
    }
    for (size_t rank = 0; rank < targets->count; rank++)
        if (round->wanted[rank] && !round_is_down(round, rank) && !is_at_work(round, rank))
            add_to_lane(picker, rank, false, &key);
    buffer_free(&key);
    /* From the last, since a lane that goes before all others is added in one step. */
    for (size_t i = table_count(picker->lanes); i-- > 0;)
        heap_push(&picker->candidates, table_value_at(picker->lanes, i));
    return picker;
}

static void free_places(void *value)
{
    struct places *places = value;
    free((void *)places->kept.names);
    free(places->cause);
    free(places);
}

void picker_free(struct picker *picker)
{
    for (size_t i = 0; i < picker->limit_count; i++)
        table_free(picker->limits[i].values, free_places);
    table_free(picker->lanes, free);
    table_free(picker->stages, free);
    free(picker->next_in_stage);
    free(picker->next_in_lane);
    free(picker->nodes);
    free(picker->limits);
    free(picker);
}

static bool is_shut(const struct gate *gate)
{
    return gate->inside >= gate->room_for;
}

static struct gate *shut_gate_of(const struct picker *picker, const struct lane *lane)
{
    for (size_t i = 0; i < picker->limit_count; i++) {
        struct gate *gate = lane->is_down ? &lane->places[i]->taken : &lane->places[i]->held;
        if (is_shut(gate))
            return gate;
    }
    return NULL;
}

static void wake_first(struct picker *picker, struct gate *gate)
{
    if (!gate || !gate->waiting || is_shut(gate))
        return;
    struct lane *lane = heap_pop(&gate->waiting);
    lane->woken_by = gate;
    heap_push(&picker->candidates, lane);
}

/* The lane has had its chance at the gate that woke it, so the one behind it gets its own. */
static void pass_on(struct picker *picker, struct lane *lane)
{
    wake_first(picker, lane->woken_by);
    lane->woken_by = NULL;
}

bool picker_peek(struct picker *picker, size_t *rank)
{
    while (picker->candidates && (!picker->taken || picker->candidates->stage == picker->stage)) {
        struct gate *shut = shut_gate_of(picker, picker->candidates);
        if (!shut) {
            *rank = picker->candidates->nodes.first;
            return true;
        }
        struct lane *lane = heap_pop(&picker->candidates);
        pass_on(picker, lane);
        heap_push(&shut->waiting, lane);
    }
    return false;
}

bool picker_take(struct picker *picker, size_t *rank)
{
    if (!picker_peek(picker, rank))
        return false;
    struct lane *lane = heap_pop(&picker->candidates);
    for (size_t i = 0; i < picker->limit_count; i++) {
        lane->places[i]->taken.inside++;
        lane->places[i]->held.inside += !lane->is_down;
    }
    picker->nodes[*rank].was_taken = true;
    picker->taken++;
    picker->stage = lane->stage;
    pass_on(picker, lane);
    lane->nodes.first = picker->next_in_lane[*rank];
    if (lane->nodes.first != NO_RANK)
        heap_push(&picker->candidates, lane);
    return true;
}

static void leave(struct picker *picker, struct gate *gate)
{
    gate->inside--;
    wake_first(picker, gate);
}

void picker_end(struct picker *picker, size_t rank, bool ok)
{
    picker->taken--;
    for (size_t i = 0; i < picker->limit_count; i++) {
        struct places *places = picker->nodes[rank].lane->places[i];
        leave(picker, &places->taken);
        if (ok)
            leave(picker, &places->held);
        else
            node_group_add(&places->kept, picker->targets->nodes[rank].name);
    }
}

size_t picker_stage(const struct picker *picker, size_t rank)
{
    return picker->nodes[rank].lane->stage;
}

/* The first limit whose places are all kept for good, or limit_count. */
static size_t barring_limit(const struct picker *picker, size_t rank)
{
    const struct lane *lane = picker->nodes[rank].lane;
    for (size_t i = 0; i < picker->limit_count && !lane->is_down; i++)
        if (lane->places[i]->kept.count >= picker->limits[i].rule.most)
            return i;
    return picker->limit_count;
}

void picker_list_stage(const struct picker *picker, size_t stage, struct node_group *nodes)
{
    const struct stage *listed = table_value_at(picker->stages, stage);
    for (size_t rank = listed->nodes.first; rank != NO_RANK; rank = picker->next_in_stage[rank])
        if (!picker->nodes[rank].was_taken && barring_limit(picker, rank) == picker->limit_count)
            node_group_add(nodes, picker->targets->nodes[rank].name);
}

static char *explain(const struct attribute_limit *rule, const char *value,
                     const struct node_group *kept)
{
    struct buffer names = {0};
    node_group_show(&names, kept);
    if (names.size > LONGEST_NAMES) {
        buffer_truncate(&names, 0);
        buffer_format(&names, "%zu of its nodes", kept->count);
    }
    char *cause =
        alloc_format("--max-per %s=%zu, and %s %s has %s down; mend %s and resume, or resume with "
                     "--max-per %s=%zu",
                     rule->attribute, rule->most, rule->attribute, value, buffer_text(&names),
                     kept->count == 1 ? "it" : "them", rule->attribute, kept->count + 1);
    buffer_free(&names);
    return cause;
}

const char *picker_why_not(struct picker *picker, size_t rank)
{
    size_t limit = barring_limit(picker, rank);
    if (limit == picker->limit_count)
        return NULL;
    const struct attribute_limit *rule = &picker->limits[limit].rule;
    struct places *places = picker->nodes[rank].lane->places[limit];
    if (!places->cause)
        places->cause = explain(
            rule, node_attribute(&picker->targets->nodes[rank], rule->attribute), &places->kept);
    return places->cause;
}
