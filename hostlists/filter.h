/* Keeps the nodes whose attributes pass a test. What is probably a typo is an error. */
#ifndef HOSTLISTS_FILTER_H
#define HOSTLISTS_FILTER_H

#include "common/strlist.h"
#include "hostlists/facts.h"

/* `test` is NAME, or NAME and a value with one of = == != < <= > >= between them. */
bool filter_where(struct nodeset *nodes, const struct facts *facts, const char *test,
                  struct error *err);

/*
 * Keeps the nodes in any of `states`. A node's state is a set of words with commas. `online` stands
 * for having no state, or only states of a node that is up and takes work. `known` has the nodes
 * whose states show which other words are in use.
 */
bool filter_states(struct nodeset *nodes, const struct facts *facts, const struct nodeset *known,
                   const struct strlist *states, struct error *err);

#endif
