/* What a site's files say of its nodes: their names, attributes and groups. */
#ifndef HOSTLISTS_INVENTORY_H
#define HOSTLISTS_INVENTORY_H

#include "common/strlist.h"
#include "hostlists/nodeset.h"

#define INVENTORY_EXEC "exec:"

struct command_outputs;
struct facts;
struct inventory;

/*
 * Reads and merges each `[FORMAT:]PATH`; where two give a node the same attribute, the later wins.
 * With none, it reads $CLUSRUN_INVENTORY, else the first of the standard places that exists, and is
 * empty if none does. Returns NULL on failure. A bad file in a folder is none: it is kept as a
 * fault, which fails the groups that need the file and the checks below.
 */
struct inventory *inventory_load(const struct strlist *sources, struct error *err);

/* The same, for a call that has `outputs` (command.h), which may be NULL. */
struct inventory *inventory_load_sharing(const struct strlist *sources,
                                         struct command_outputs *outputs, struct error *err);

/* For completion: leaves out the sources that would run a command of the user's. */
struct inventory *inventory_load_files(const struct strlist *sources, struct error *err);
void inventory_free(struct inventory *inventory); /* accepts NULL */

/*
 * Both return the nodes of a list outside the inventory, to free, or NULL: those of a host file,
 * and those of the Slurm, PBS or HPC Pack job around this process. Their attributes are laid over
 * the inventory's; its nodes and groups stay as they are.
 */
struct nodeset *inventory_read_hostfile(struct inventory *inventory, const char *source,
                                        struct error *err);
struct nodeset *inventory_read_job(struct inventory *inventory, struct error *err);

/* Each `FORMAT:PATH` that was read. */
const struct strlist *inventory_sources(const struct inventory *inventory);
void inventory_announce(const struct inventory *inventory); /* says them in notices */

/* After the standard places were searched: names the next inventory, if that has other nodes. */
void inventory_announce_shadowed(const struct inventory *inventory);

/* Whether there is no fault, so that inventory_nodes and the list of groups are complete. */
bool inventory_is_whole(const struct inventory *inventory);
bool inventory_check_whole(const struct inventory *inventory, struct error *err);

/* Fails if a fault may hide how one of `nodes` is reached, or, if `are_filtered`, any attribute. */
bool inventory_check_nodes(const struct inventory *inventory, const struct nodeset *nodes,
                           bool are_filtered, struct error *err);

/* A notice of the first fault, unless the text `unless_in` has it. */
void inventory_announce_fault(const struct inventory *inventory, const char *unless_in);

/* Every node that is named anywhere, head nodes too. */
const struct nodeset *inventory_nodes(const struct inventory *inventory);

const struct facts *inventory_facts(const struct inventory *inventory);

/* Whether `name` is known in any letter case. If so, it is rewritten as the inventory spells it. */
bool inventory_spell(const struct inventory *inventory, char name[NODE_NAME_SIZE]);

/* The same, but also for the host in `user@host:port`. */
void inventory_respell(const struct inventory *inventory, char name[NODE_NAME_SIZE]);

/* The command of an `exec:` source, or NULL for any other. */
const char *inventory_source_command(const char *source);

/* all, GPU and CPU, then the others in the order first named; but none that needs a command. */
const struct strlist *inventory_group_names(const struct inventory *inventory);

/*
 * Adds those, and the groups that need a command, but for other sources than ClusterShell's
 * default. It has run the commands, so inventory_group succeeds for each.
 */
bool inventory_list_groups(const struct inventory *inventory, struct strlist *names,
                           struct error *err);

/* Adds the names of ClusterShell's sources that run commands. */
void inventory_list_command_sources(const struct inventory *inventory, struct strlist *names);

/* Whether inventory_group would pass `name` to a command, which decides if there is such a group.
 */
bool inventory_asks_command(const struct inventory *inventory, const char *name);

/*
 * Ignores case, unless a command gives the group. An unknown name gives NULL, and an error that
 * suggests a near one. The second knows only the groups that files define.
 */
const struct nodeset *inventory_group(const struct inventory *inventory, const char *name,
                                      struct error *err);
bool inventory_has_group(const struct inventory *inventory, const char *name);

#endif
