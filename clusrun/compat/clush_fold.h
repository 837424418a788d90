/*
 * Node sets in ClusterShell's order. It sorts the terms of a folded set by their text with the
 * numbers left out, and puts the larger first among terms that are alike in that.
 */
#ifndef COMPAT_CLUSH_FOLD_H
#define COMPAT_CLUSH_FOLD_H

#include "common/strlist.h"
#include "hostlists/nodeset.h"

/* The caller frees each result. */
char *clush_fold(const struct nodeset *set);
char *clush_fold_names(const char *const *names, size_t count);
char *clush_first_name(const char *folded);

/* Also drops repeats. The names need not be those of nodes. */
void clush_sort_names(struct strlist *names);

/* Each of these replaces `*set`. */
void clush_sort(struct nodeset **set);
void clush_pick(struct nodeset **set, size_t count); /* keeps so many, at random */

#endif
