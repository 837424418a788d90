/*
 * Runs its `inner` action on this machine and not on the node, with its own `command` in place of
 * the inner one's. Its plan is the directory to start in. It does not use the place's link.
 */
#ifndef ACTION_LOCAL_H
#define ACTION_LOCAL_H

#include "clusrun/action/action.h"

extern const struct action_type local_action;

struct action local_around(struct action inner, const char *directory); /* takes `inner` over */

#endif
