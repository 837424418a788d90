/* The rates file, which clusrun-usage(1) describes. */
#ifndef VERBS_USAGE_RATES_H
#define VERBS_USAGE_RATES_H

#include "clusrun/verbs/usage/decimal.h"
#include "common/yaml.h"
#include "hostlists/node.h"

enum {
    RATES_LIMIT = 1 << 20 /* bytes */
};

enum resource {
    RESOURCE_CORE,
    RESOURCE_GPU,
    RESOURCE_COUNT
};

struct rates;

/* NULL on failure. Keeps nothing of the tree. */
struct rates *rates_read(const struct yaml_item *root, struct error *err);
void rates_free(struct rates *rates); /* accepts NULL */

/* What a second of one core or GPU costs on this node, or NULL. It belongs to the rates. */
const struct decimal *rates_find(const struct rates *rates, enum resource resource,
                                 const struct node *node, struct error *err);

#endif
