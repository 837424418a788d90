/*
 * An action that runs a command or script so that it outlives its connection and the controller.
 *
 * The node makes a spool (shell.sh). Its token goes on record, and only then may the command start:
 * so a spool that is missing later was lost by the node. After a broken connection this logs in
 * again and goes on where it was. A command that the node shows to be unstarted is sent anew. The
 * spool is removed once the record has all of it. With place->uncollected, this begins by
 * collecting. It ends as `running`, with the token, whenever it leaves the command to itself.
 */
#ifndef ACTION_DURABLE_DURABLE_H
#define ACTION_DURABLE_DURABLE_H

#include "clusrun/action/action.h"

/* The action's plan, which it borrows. NULL stands for `{0}`. */
struct durable_options {
    const char *boot_id;    /* to put on record, for a command that reboots its node; or NULL */
    uint64_t reconnect_for; /* in place of the run's, or 0 */
};

extern const struct action_type durable_action;

struct action durable_around(struct action inner); /* takes `inner` over */

/* Why a spool cannot serve the action, or NULL. */
const char *durable_obstacle(const struct action *action);

/* As remote_check, with the room that the spool's shell takes. */
bool durable_check(const char *run_id, const struct targets *targets, const struct command *command,
                   struct error *err);

#endif
