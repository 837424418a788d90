#include "clusrun/model/round.h"

#include "common/number.h"
#include "common/text.h"
#include "common/visible.h"

#include <stdlib.h>
#include <string.h>

size_t amount_count(struct amount amount, size_t whole)
{
    return amount.percent ? whole * amount.value / 100 : amount.value;
}

struct attribute_limit rollout_limit(const struct rollout *rollout, size_t index)
{
    const char *text = rollout->max_per.items[index];
    size_t length = strcspn(text, "=");
    struct attribute_limit limit = {.most = (size_t)strtoull(text + length + 1, NULL, 10)};
    memcpy(limit.attribute, text, least(length, sizeof limit.attribute - 1));
    text_lower(limit.attribute);
    return limit;
}

bool rollout_has_limits(const struct rollout *rollout)
{
    return rollout->max_per.count || rollout->batch_by;
}

size_t rollout_batch_size(const struct rollout *rollout, size_t task_count)
{
    if (!rollout->batch.given && (!rollout->pause || rollout->batch_by))
        return 0;
    size_t size = rollout->batch.given ? amount_count(rollout->batch, task_count) : rollout->fanout;
    return size ? size : 1;
}

size_t rollout_node_slots(const struct rollout *rollout, const struct node *node)
{
    if (rollout->per_node)
        return rollout->per_node;
    struct error ignored;
    uint64_t cores = 0;
    const char *stated = node_attribute(node, "cores");
    if (!stated || !number_parse(stated, 1, UINT32_MAX, &cores, &ignored))
        return 1;
    return cores < SWEEP_MOST_PER_NODE ? (size_t)cores : SWEEP_MOST_PER_NODE;
}

bool round_is_down(const struct round *round, size_t rank)
{
    return round->down && round->down[rank];
}

bool round_omits(const struct round *round, size_t position)
{
    return round->omitted && round->omitted[position];
}

size_t round_node_count(const struct round *round, const struct targets *targets)
{
    size_t count = 0;
    for (size_t rank = 0; rank < targets->count; rank++)
        count += round->wanted[rank];
    return count;
}

size_t round_task_count(const struct round *round, const struct targets *targets)
{
    size_t nodes = round_node_count(round, targets);
    size_t indexes = 0;
    for (size_t position = 0; position < round->sweep.count; position++)
        indexes += !round_omits(round, position);
    return round->sweep.count && nodes ? indexes : nodes;
}

const char *round_task_noun(const struct round *round)
{
    return round->sweep.count ? "step" : "node";
}

bool round_describe_indexes(struct buffer *out, const struct round *round,
                            const struct targets *targets, const char *command)
{
    if (!round->sweep.count)
        return false;
    size_t count = round_task_count(round, targets);
    size_t slots = 0;
    for (size_t rank = 0; rank < targets->count; rank++)
        slots += rollout_node_slots(&round->rollout, &targets->nodes[rank]);
    char *range = sweep_text(&round->sweep);
    char *first = sweep_fill(command, round->sweep.start);
    buffer_format(out, "sweep: %s (%zu steps to run, in %zu slots)\nfirst step: ", range, count,
                  slots);
    visible_text(out, first);
    buffer_add_byte(out, '\n');
    if (round->rollout.canary)
        buffer_format(out, "canary steps: %zu\n", round->rollout.canary);
    if (round->rollout.batch.given)
        buffer_format(out, "steps a batch: %zu\n", amount_count(round->rollout.batch, count));
    free(first);
    free(range);
    return true;
}
