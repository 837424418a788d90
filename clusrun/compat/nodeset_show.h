/* What nodeset prints on stdout. */
#ifndef COMPAT_NODESET_SHOW_H
#define COMPAT_NODESET_SHOW_H

#include "clusrun/compat/clush_groups.h"

#include <stdint.h>

/* A plain value that borrows its strings. */
struct nodeset_view {
    int command;           /* the letter of its flag */
    unsigned detail;       /* how often that was given */
    uint64_t parts;        /* --split, or 0 */
    const char *separator; /* -S, with its backslashes as typed */
    const char *format;    /* -O */
};

/* For -f, -e, -c and -r. It may replace `*set`. */
bool nodeset_show(const struct nodeset_view *view, struct clush_groups *groups,
                  struct nodeset **set, struct error *err);

/* For -l and -L: the groups that have a node of `filter`, or all if that is NULL. */
bool nodeset_show_groups(const struct nodeset_view *view, struct clush_groups *groups,
                         const struct nodeset *filter, struct error *err);

bool nodeset_show_sources(struct clush_groups *groups, bool marks_default, struct error *err);

#endif
