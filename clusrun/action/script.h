/*
 * --script, as a sequence: store the script, run it like any other command, and remove it. The
 * session that stores it stays open, and so also removes it when the connection breaks.
 * Its plan is a `struct script`.
 */
#ifndef ACTION_SCRIPT_H
#define ACTION_SCRIPT_H

#include "clusrun/action/action.h"

extern const struct action_type script_action;

#endif
