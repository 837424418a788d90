/*
 * For the parser: changes that cost as much as the operand and not the set, so that a long chain of
 * operators stays linear. After them, call nodeset_settle before reading names by index.
 */
#ifndef HOSTLISTS_NODESET_EDIT_H
#define HOSTLISTS_NODESET_EDIT_H

#include "hostlists/brackets.h"
#include "hostlists/nodeset.h"

void nodeset_add_run(struct nodeset *set, const char *name, struct digit_run run);
void nodeset_strike(struct nodeset *set, const struct nodeset *other); /* removes other's names */
void nodeset_toggle(struct nodeset *set, const struct nodeset *other); /* removes or adds each */
void nodeset_settle(struct nodeset *set);

#endif
