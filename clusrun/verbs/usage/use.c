#include "clusrun/verbs/usage/use.h"

#include "common/number.h"

bool use_whole_node(const struct node *node, struct share *share, struct error *err)
{
    const char *cores = node_attribute(node, "cores");
    const char *gpus = node_attribute(node, "gpus");
    *share = (struct share){.node = *node};
    if (!cores)
        cores = node_attribute(node, "slots");
    if (!cores)
        return error_set(err,
                         "%s was recorded with no core count; give it cores=N in the inventory "
                         "before the runs that are to be charged",
                         node->name);
    if (!number_parse(cores, 1, ALLOCATION_LIMIT, &share->slots, err))
        return error_wrap(err, "the core count of %s", node->name);
    return !gpus || number_parse(gpus, 0, ALLOCATION_LIMIT, &share->gpus, err) ||
           error_wrap(err, "the GPU count of %s", node->name);
}
