/* The `max_` limits of a template. Its `nodes` are enforced by hostlists/selection.c. */
#ifndef CONFIG_TEMPLATE_H
#define CONFIG_TEMPLATE_H

#include "clusrun/config/profile.h"

bool template_can_limit(enum option_id id);

/*
 * Refuses a typed value that is past its limit, and lowers any other to it. Percentages are of
 * `node_count`, the nodes to run. Accepts a NULL template.
 */
bool template_enforce(const struct profile *template, struct options *options, size_t node_count,
                      struct error *err);

#endif
