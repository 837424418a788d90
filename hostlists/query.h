/*
 * A query as genders writes it: names joined by `||` (in either), `&&` (in both) and `--` (in the
 * first only), which apply from left to right; `~` before an operand (not in it); and parentheses.
 */
#ifndef HOSTLISTS_QUERY_H
#define HOSTLISTS_QUERY_H

#include "hostlists/nodeset.h"

bool query_has_operator(const char *text);

/*
 * Returns a set to free, or NULL. `scope->group` is asked for each name, and `scope->pattern` for
 * `*`, the nodes that `~` chooses from.
 */
struct nodeset *query_evaluate(const char *text, const struct nodeset_scope *scope,
                               struct error *err);

#endif
