/*
 * A node's attributes as variables. A command gets `addr.ib` as CLUSRUN_ATTR_ADDR_IB only if it
 * mentions that name, so nodes learn no more of the inventory than they need. The values travel as
 * those of --env do (variables.h), and --env wins.
 *
 * What a command mentions is what its text does, and what is in its `mentions`.
 */
#ifndef ACTION_ATTRIBUTES_H
#define ACTION_ATTRIBUTES_H

#include "clusrun/model/command.h"
#include "clusrun/model/targets.h"

/* The variables of attributes that a text mentions. Threads may share it. */
struct mentions;

enum mention_rule {
    MENTIONS_NEEDED,  /* a node must have each, unless it is always written as ${NAME:-default} */
    MENTIONS_OPTIONAL /* on a node without one, its variable is unset */
};

/* NULL if there are none. The text may hold any bytes. */
struct mentions *mentions_find(const char *text, size_t size, enum mention_rule rule);
void mentions_free(struct mentions *mentions); /* accepts NULL */

/* Adds NAME=VALUE for each attribute of the node that the command is to get. */
void attributes_add(struct strlist *variables, const struct command *command,
                    const struct node *node);

/* The same for all targets at once, each with its longest value: to measure a command. */
void attributes_add_longest(struct strlist *variables, const struct command *command,
                            const struct targets *targets);

/*
 * Whether each node that is `wanted` (by rank, or NULL for all) can give the command what it
 * mentions. The error names the nodes.
 */
bool attributes_check(const struct command *command, const struct targets *targets,
                      const bool *wanted, struct error *err);

/* For the text of a sweep: refuses a star that would make the index a part of a variable's name. */
bool attributes_check_sweep(const char *text, struct error *err);

#endif
