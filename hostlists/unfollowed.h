/* Ansible's ways to reach a host that clusrun does not take, and the notices about them. */
#ifndef HOSTLISTS_UNFOLLOWED_H
#define HOSTLISTS_UNFOLLOWED_H

#include "hostlists/selection.h"

/*
 * For a variable of that kind, the hidden attribute that stands for it; else NULL. `*shown` is the
 * attribute's value: what a notice calls the setting, or "" if clusrun does the same. To free().
 */
const char *unfollowed_attribute(const char *name, const char *value, char **shown);

/* Names those of `nodes` that have such a setting, unless the request has its own in that place. */
void unfollowed_announce(const struct inventory *inventory, const struct nodeset *nodes,
                         const struct selection_request *request);

#endif
