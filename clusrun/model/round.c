#include "clusrun/model/round.h"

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
    return round->sweep.count && nodes ? sweep_wanted_count(&round->sweep) : nodes;
}

const char *round_task_noun(const struct round *round)
{
    return round->sweep.count ? "step" : "node";
}
