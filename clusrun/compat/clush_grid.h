/*
 * Folding, as ClusterShell does it, of names that differ in several numbers. Such names can be
 * folded in many ways, and the choice decides their order, and so the parts of `nodeset --split`.
 */
#ifndef COMPAT_CLUSH_GRID_H
#define COMPAT_CLUSH_GRID_H

#include "common/strlist.h"

enum {
    GRID_MOST_DIGITS = 18
};

/*
 * Adds the terms to `out`, in order. `names` must differ from each other, and only in their
 * numbers, none of which has more than GRID_MOST_DIGITS. There is at least one name.
 */
void clush_grid_fold(const struct strlist *names, struct strlist *out);

#endif
