/*
 * Groups as clush and nodeset see them. Unlike in an inventory, letter case counts, a name without
 * a source is the default source's alone, and a group that its source does not know is empty.
 * The config is read only when a group is needed.
 */
#ifndef COMPAT_CLUSH_GROUPS_H
#define COMPAT_CLUSH_GROUPS_H

#include "common/lines.h"
#include "common/strlist.h"
#include "hostlists/nodeset.h"

/* A plain value that borrows its strings. Each may be NULL. */
struct group_flags {
    const char *config; /* --groupsconf */
    const char *source; /* -s */
    bool hides_source;  /* -G */
};

struct clush_groups;

struct clush_groups *clush_groups_new(struct group_flags flags);
void clush_groups_free(struct clush_groups *groups); /* accepts NULL */

/* Whether the config and the source are good, if flags have named them. */
bool clush_groups_check(struct clush_groups *groups, struct error *err);

/* Adds the nodes of a node set, in which `@a`, `@source:a`, `@*`, `@@` and patterns may stand. */
bool clush_groups_add(struct clush_groups *groups, const char *text, struct nodeset *out,
                      struct error *err);

/* The same for each word of a file, up to any # on its line. Frees `lines`, and fails for NULL. */
bool clush_groups_add_lines(struct clush_groups *groups, struct lines *lines, struct nodeset *out,
                            struct error *err);

/* Below, a `source` of NULL is the default one, which -s may have chosen. */

/* Adds the names of the sources, the default first. */
bool clush_groups_sources(struct clush_groups *groups, struct strlist *out, struct error *err);

/* Whether the source can list its groups. Only for one that clush_groups_sources has named. */
bool clush_groups_can_list(const struct clush_groups *groups, const char *source);

/*
 * Adds the source's groups as they are shown: `@a`, or `@source:a` if a source was asked for.
 * If `nodes` is not NULL, a source that has no list is asked for the groups of these instead.
 */
bool clush_groups_list(struct clush_groups *groups, const char *source, const struct nodeset *nodes,
                       struct strlist *out, struct error *err);

/* The nodes of a group that clush_groups_list has shown; or NULL. `groups` owns them. */
const struct nodeset *clush_groups_members(struct clush_groups *groups, const char *source,
                                           const char *shown, struct error *err);

/* `set` folded, with whole groups in place of their nodes, the largest first. To free; or NULL. */
char *clush_groups_regroup(struct clush_groups *groups, const struct nodeset *set,
                           struct error *err);

/* Adds the paths where ClusterShell looks for its `file`, the weakest first. */
void clush_config_paths(const char *file, struct strlist *out);

#endif
