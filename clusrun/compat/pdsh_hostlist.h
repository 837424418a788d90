/*
 * Hosts as pdsh writes them: `n[01-16],login`, in a word or a file. Unlike our node sets they have
 * no groups, patterns or operators.
 */
#ifndef COMPAT_PDSH_HOSTLIST_H
#define COMPAT_PDSH_HOSTLIST_H

#include "hostlists/nodeset.h"

/* Blanks separate hosts as commas do. */
bool pdsh_hostlist_add(struct nodeset *hosts, const char *text, struct error *err);

/* A file of such lines, with comments and `#include FILE`. The path `-` is stdin. */
bool pdsh_hostlist_read(struct nodeset *hosts, const char *path, struct error *err);

/* Such a file in ~/.dsh/group or else along $DSHGROUP_PATH, where its includes are too. */
bool pdsh_hostlist_read_group(struct nodeset *hosts, const char *name, struct error *err);
bool pdsh_hostlist_is_group(const char *name);

/* By prefix and then by number, as pdsh orders what comes from genders. Replaces the set. */
void pdsh_hostlist_sort(struct nodeset **hosts);

/* Keeps the order, so `n[3,1-2]` is possible. Without `in_ranges`, every name. To free(). */
char *pdsh_hostlist_text(const struct nodeset *hosts, bool in_ranges);

#endif
