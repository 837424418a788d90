/*
 * --reboot and --verify, as a sequence around another action: read the boot id, record the start,
 * run that action, wait for a new boot id, and wait until the verify command passes. A task that
 * has place->earlier goes on with the two waits alone.
 */
#ifndef ACTION_WAIT_H
#define ACTION_WAIT_H

#include "clusrun/action/action.h"

struct wait_options {
    bool reboot;
    const char *verify; /* or NULL */
    uint64_t timeout;   /* for both waits together, in milliseconds; 0 means 10 minutes */
};

extern const struct action_type wait_action; /* its plan is a `struct wait_options` */

struct action wait_around(struct action inner,
                          struct wait_options options); /* takes `inner` over */

/* --verify runs with the variables, directory and rights of the main command. */
struct command wait_verify_command(const struct command *main_command, const char *text);

#endif
