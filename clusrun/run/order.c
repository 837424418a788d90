#include "clusrun/run/order.h"

#include "clusrun/model/batch.h"
#include "clusrun/model/json.h"
#include "common/alloc.h"
#include "common/visible.h"

#include <stdlib.h>

enum {
    MOST_LISTED = 20 /* batches, turns or causes */
};

/* Empties the group. */
static void add_nodes(struct buffer *out, struct node_group *nodes)
{
    node_group_show(out, nodes);
    buffer_format(out, " (%zu)\n", nodes->count);
    free((void *)nodes->names);
    *nodes = (struct node_group){0};
}

static void add_limits(struct buffer *out, const struct targets *targets, const struct round *round)
{
    const struct rollout *rollout = &round->rollout;
    for (size_t i = 0; i < rollout->max_per.count; i++) {
        struct attribute_limit limit = rollout_limit(rollout, i);
        buffer_format(out, "max per %s: %zu\n", limit.attribute, limit.most);
    }
    if (rollout->batch_by) {
        buffer_add_text(out, "batch by: ");
        visible_text(out, rollout->batch_by);
        buffer_add_byte(out, '\n');
    }
    struct node_group down = {0};
    for (size_t rank = 0; rollout->max_per.count && rank < targets->count; rank++)
        if (round_is_down(round, rank))
            node_group_add(&down, targets->nodes[rank].name);
    if (down.count) {
        buffer_add_text(out, "down already: ");
        add_nodes(out, &down);
    }
}

static const struct node_forecast *node_at(const struct forecast *forecast, size_t place)
{
    return &forecast->nodes[forecast->order[place]];
}

/* The value of --batch-by that the node at this place has, or NULL. */
static const char *value_at(const struct targets *targets, const struct rollout *rollout,
                            const struct forecast *forecast, size_t place)
{
    return rollout->batch_by
               ? node_attribute(&targets->nodes[forecast->order[place]], rollout->batch_by)
               : NULL;
}

/* Returns how many batches there are to list, with the canaries as one. */
static size_t add_batches(struct buffer *out, const struct targets *targets,
                          const struct rollout *rollout, const struct forecast *forecast)
{
    bool has_batches = rollout->batch_by || rollout_batch_size(rollout, targets->count);
    size_t last = has_batches ? node_at(forecast, forecast->count - 1)->batch : 0;
    for (size_t place = 0; place < forecast->count;) {
        struct node_group nodes = {0};
        struct batch batch = {.number = node_at(forecast, place)->batch, .nodes = &nodes};
        if (batch.number > last || batch.number > MOST_LISTED)
            break;
        /* The canaries are one line, though they may have several values. */
        batch.attribute = batch.number ? rollout->batch_by : NULL;
        batch.value = value_at(targets, rollout, forecast, place);
        for (; place < forecast->count && node_at(forecast, place)->batch == batch.number; place++)
            node_group_add(&nodes, targets->nodes[forecast->order[place]].name);
        batch_describe(out, &batch);
        buffer_add_byte(out, '\n');
        free((void *)nodes.names);
    }
    if (last > MOST_LISTED)
        buffer_format(out, "batches after those: %zu\n", last - MOST_LISTED);
    return last + (rollout->canary > 0);
}

static void add_turns(struct buffer *out, const struct targets *targets,
                      const struct forecast *forecast)
{
    size_t last = node_at(forecast, forecast->count - 1)->turn;
    buffer_format(out, "turns, if all nodes are ok and equally fast: %zu\n", last);
    for (size_t turn = 1, place = 0; turn <= last && turn <= MOST_LISTED; turn++) {
        struct node_group nodes = {0};
        for (; place < forecast->count && node_at(forecast, place)->turn == turn; place++)
            node_group_add(&nodes, targets->nodes[forecast->order[place]].name);
        buffer_format(out, "turn %zu: ", turn);
        add_nodes(out, &nodes);
    }
    if (last > MOST_LISTED)
        buffer_format(out, "turns after those: %zu\n", last - MOST_LISTED);
}

static void add_skipped(struct buffer *out, const struct targets *targets,
                        const struct forecast *forecast)
{
    struct grouping causes = {0};
    for (size_t rank = 0; rank < targets->count; rank++)
        if (forecast->nodes[rank].why_not)
            grouping_add(&causes, forecast->nodes[rank].why_not, targets->nodes[rank].name);
    grouping_limit(&causes, MOST_LISTED);
    for (size_t i = 0; i < causes.count; i++) {
        const struct node_group *group = causes.groups[i];
        buffer_add_text(out, "cannot start: ");
        node_group_show(out, group);
        buffer_format(out, " (%zu): ", group->count);
        visible_text(out, group->merged ? "likewise, for other nodes that are down" : group->key);
        buffer_add_byte(out, '\n');
    }
    grouping_free(&causes);
}

void order_describe(struct buffer *out, const struct targets *targets, const struct round *round)
{
    struct forecast forecast = forecast_make(targets, round);
    add_limits(out, targets, round);
    if (forecast.count) {
        size_t batches = add_batches(out, targets, &round->rollout, &forecast);
        if (round->rollout.max_per.count && node_at(&forecast, forecast.count - 1)->turn > batches)
            add_turns(out, targets, &forecast);
    }
    add_skipped(out, targets, &forecast);
    forecast_release(&forecast);
}

static json_t *describe_value(const struct node *node, const char *attribute)
{
    json_t *object = json_object();
    json_put_text(object, "attribute", attribute);
    json_put_text(object, "value", node_attribute(node, attribute));
    return object;
}

static json_t *describe_limits(const struct node *node, const struct rollout *rollout)
{
    json_t *limits = json_array();
    for (size_t i = 0; i < rollout->max_per.count; i++) {
        struct attribute_limit limit = rollout_limit(rollout, i);
        json_t *object = describe_value(node, limit.attribute);
        json_put(object, "limit", json_integer((json_int_t)limit.most));
        MUST(json_array_append_new(limits, object));
    }
    return limits;
}

void order_put_json(json_t *object, const struct targets *targets, const struct round *round,
                    const struct forecast *forecast, size_t rank)
{
    const struct rollout *rollout = &round->rollout;
    const struct node *node = &targets->nodes[rank];
    struct node_forecast own = forecast->nodes ? forecast->nodes[rank] : (struct node_forecast){0};
    json_put(object, "batch", own.turn ? json_integer((json_int_t)own.batch) : json_null());
    if (!rollout_has_limits(rollout))
        return;
    json_put(object, "turn", own.turn ? json_integer((json_int_t)own.turn) : json_null());
    json_put(object, "max_per", describe_limits(node, rollout));
    json_put(object, "batch_by",
             rollout->batch_by ? describe_value(node, rollout->batch_by) : json_null());
    json_put_text(object, "cannot_start", own.why_not);
}
