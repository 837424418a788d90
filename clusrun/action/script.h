/*
 * --script, as a sequence: store the script, run it like any other command, and remove it. The
 * session that stores it stays open, and so also removes it when the connection breaks. The session
 * that is to run it starts meanwhile where it can (script_run.h).
 * Its plan is a `struct script`.
 */
#ifndef ACTION_SCRIPT_H
#define ACTION_SCRIPT_H

#include "clusrun/action/action.h"
#include "clusrun/action/script_file.h"

extern const struct action_type script_action;

/*
 * Only stores the script, which stays until the close. `stored` gets its directory; `ended` comes
 * in place of that.
 */
struct activity script_store(const struct action *action, const struct place *place,
                             void (*stored)(void *owner, const char *directory),
                             const struct action_events *events, void *owner);

#endif
