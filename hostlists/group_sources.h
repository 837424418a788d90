/*
 * The sources of groups that ClusterShell's groups.conf names, with ClusterShell's meaning: case
 * matters, and answers are raw words, which may refer to other groups. A command runs only when it
 * is asked for, and never from a file that another user could have written.
 */
#ifndef HOSTLISTS_GROUP_SOURCES_H
#define HOSTLISTS_GROUP_SOURCES_H

#include "hostlists/command.h"

struct group_sources;

/*
 * Reads those of the groups.conf files in `paths` that exist, each laid over the ones before, and
 * the *.conf files of their `confdir`. $CFGDIR is the folder of the last. `outputs` may be NULL.
 * A bad file is kept as a fault, which fails every later request for a command's answer.
 */
struct group_sources *group_sources_open(const struct strlist *paths,
                                         struct command_outputs *outputs);
void group_sources_free(struct group_sources *sources);                           /* accepts NULL */
bool group_sources_check(const struct group_sources *sources, struct error *err); /* no fault */

/* Adds the sources in the YAML files of `autodir`. */
bool group_sources_read_files(struct group_sources *sources, struct error *err);

/* Forgets the source `local` if it is the packaged one, which only reads the flat file. */
void group_sources_drop_stock_local(struct group_sources *sources);

/* In order. A section `[a,b]` gives two, of which `b` is an alias. */
const struct strlist *group_sources_names(const struct group_sources *sources);
bool group_sources_has(const struct group_sources *sources, const char *source);
bool group_sources_is_alias(const struct group_sources *sources, const char *source);
const char *group_sources_default(const struct group_sources *sources); /* as written, or NULL */
bool group_sources_can(const struct group_sources *sources, const char *source,
                       const char *request); /* "all", "list" or "reverse" */

/* Each adds to `words`. The group `*` is the source's `all`, else each group of its list. */
bool group_sources_map(const struct group_sources *sources, const char *source, const char *group,
                       struct strlist *words, struct error *err);
bool group_sources_list(const struct group_sources *sources, const char *source,
                        struct strlist *words, struct error *err);
bool group_sources_reverse(const struct group_sources *sources, const char *source,
                           const char *node, struct strlist *words, struct error *err);

#endif
