/*
 * The genders file, as pdsh sees it. Our inventory of the same file would select other nodes: its
 * groups ignore letter case, and it makes up `all`, `GPU` and `CPU` by itself.
 */
#ifndef COMPAT_PDSH_GENDERS_H
#define COMPAT_PDSH_GENDERS_H

#include "clusrun/compat/pdsh_call.h"
#include "hostlists/nodeset.h"

struct pdsh_genders;

/* Unless it `is_needed`, a file that cannot be read counts as empty. NULL on failure. */
struct pdsh_genders *pdsh_genders_load(const struct pdsh_genders_flags *flags, bool is_needed,
                                       struct error *err);
void pdsh_genders_free(struct pdsh_genders *genders); /* accepts NULL */

const struct nodeset *pdsh_genders_nodes(const struct pdsh_genders *genders);

/* Adds the nodes that match any of the queries. An unknown attribute matches none. */
bool pdsh_genders_query(const struct pdsh_genders *genders, const struct strlist *queries,
                        struct nodeset *out, struct error *err);

/* A node's `altname`, the node whose `altname` this is, or else `name` itself. */
const char *pdsh_genders_other_name(const struct pdsh_genders *genders, const char *name);

/* The same for `name` in any letter case, which reaches the same host though pdsh tells them apart.
 */
const char *pdsh_genders_other_name_in_any_case(const struct pdsh_genders *genders,
                                                const char *name);

/* The node's `pdsh_rcmd_type`, by either of its names; or NULL. */
const char *pdsh_genders_rcmd(const struct pdsh_genders *genders, const char *name);

#endif
