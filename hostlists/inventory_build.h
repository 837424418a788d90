/*
 * How a reader fills an inventory. Errors leave out the file and line, which the reader adds.
 * Wherever a group is taken, NULL means none.
 */
#ifndef HOSTLISTS_INVENTORY_BUILD_H
#define HOSTLISTS_INVENTORY_BUILD_H

#include "hostlists/command.h"
#include "hostlists/inventory.h"

struct group_sources;

#include <stdint.h>

/* Where the statements that follow come from. */
void inventory_at(struct inventory *inventory, const char *path, unsigned line);
unsigned inventory_line(const struct inventory *inventory);

/*
 * For statements that have no order, such as the files of a folder. The attributes of two parts
 * in one layer may not disagree; a later layer overrides an earlier one.
 */
void inventory_next_part(struct inventory *inventory);
void inventory_next_layer(struct inventory *inventory);

bool inventory_check_group_name(const char *name, struct error *err);

/* Makes `nodes` known, and members of the group. With NULL it only declares the group. */
bool inventory_add(struct inventory *inventory, const char *group, const struct nodeset *nodes,
                   struct error *err);

/* A later value replaces an earlier one. A guess only stands where no source has a value. */
bool inventory_set(struct inventory *inventory, const struct nodeset *nodes, const char *name,
                   const char *value, struct error *err);
bool inventory_set_number(struct inventory *inventory, const struct nodeset *nodes,
                          const char *name, uint64_t number, struct error *err);
bool inventory_guess(struct inventory *inventory, const struct nodeset *nodes, const char *name,
                     const char *value, struct error *err);

/*
 * For a value that may be a secret: it can be tested, but is never shown or recorded. It is passed
 * over if it could not be an attribute, or has a name with a meaning.
 */
bool inventory_set_hidden(struct inventory *inventory, const struct nodeset *nodes,
                          const char *name, const char *value, struct error *err);

/* A node set that may refer to groups and patterns, which are followed once all is read. */
struct inventory_entry {
    const char *group;
    const char *nodes;
    const char *qualifier;            /* `@name` means `@QUALIFIER:name` if that exists; or NULL */
    const struct strlist *attributes; /* each NAME=VALUE; or NULL */
};

bool inventory_add_entry(struct inventory *inventory, const struct inventory_entry *entry,
                         struct error *err);

/*
 * Lets the group `KIND:name` be called `name`. Where several claim a name and differ, using it is
 * an error that lists them; for all, GPU and CPU they are united instead.
 */
bool inventory_shorten(struct inventory *inventory, const char *qualified, struct error *err);

void inventory_keep_out_of_all(struct inventory *inventory, const struct nodeset *nodes);

/* A group that is never listed, may have any name, and yields to a real one. Case matters. */
bool inventory_add_unlisted(struct inventory *inventory, const char *name,
                            const struct nodeset *nodes, struct error *err);

/* Whose attributes a bad part of a file may have been meant to set. */
enum fault_reach {
    REACH_NAMED,       /* only those of the nodes given to inventory_doubt_nodes */
    REACH_ATTRIBUTES,  /* any node's, but no address, user or port */
    REACH_UNKNOWN,     /* it is unreadable, so it is taken to set what the other files do */
    REACH_CONNECTIONS, /* any node's address, user or port */
    REACH_COUNT
};

/*
 * Lets a folder be read on after `err`, which has its file and line. Returns the message, which the
 * inventory owns, and empties `err`; or NULL when the reading must end: in a host file, and past a
 * limit. The caller then says what the fault leaves unknown, and whatever needs that will fail.
 */
const char *inventory_add_fault(struct inventory *inventory, enum fault_reach reach,
                                struct error *err);
void inventory_spoil_group(struct inventory *inventory, const char *name, const char *fault);
bool inventory_doubt_nodes(struct inventory *inventory, const struct nodeset *nodes,
                           const char *fault, struct error *err);

struct command_outputs *inventory_outputs(const struct inventory *inventory);

/* Whether the source being read may be run: the user has named it, and this is no completion. */
bool inventory_may_run(const struct inventory *inventory);
bool inventory_is_hostfile(const struct inventory *inventory);

/* Takes over ClusterShell's commands. `default_source` gets the bare names, or is NULL. */
void inventory_add_commands(struct inventory *inventory, struct group_sources *sources,
                            const char *default_source);

/* Where it is not, a file with unknown groups could be adding to those of the other sources. */
bool inventory_is_sole_source(const struct inventory *inventory);

#endif
