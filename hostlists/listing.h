/* A selection, or the groups, written out. The caller checks `out` for write errors. */
#ifndef HOSTLISTS_LISTING_H
#define HOSTLISTS_LISTING_H

#include "hostlists/selection.h"

#include <stdio.h>

/* `format` is fold, list, count, json or table. */
void listing_nodes(FILE *out, struct selection *selection, const char *format);

/*
 * With `within`, each group is cut down to those nodes, and left out if it has none. Writes nothing
 * if a group's command fails.
 */
bool listing_groups(FILE *out, const struct inventory *inventory, const struct nodeset *within,
                    const char *format, struct error *err);

#endif
