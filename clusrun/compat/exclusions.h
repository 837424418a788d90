/* The exclusions of clusrun's config, applied to nodes that another tool's flags have chosen. */
#ifndef COMPAT_EXCLUSIONS_H
#define COMPAT_EXCLUSIONS_H

#include "common/error.h"
#include "common/table.h"
#include "hostlists/nodeset.h"

/*
 * The nodes that are left, in their order, to free. The others get a notice. Fails if none is left.
 * `other_names` has a string for each node with a second name, which counts too; or it is NULL.
 */
struct nodeset *exclusions_apply(const struct nodeset *nodes, const struct table *other_names,
                                 struct error *err);

#endif
