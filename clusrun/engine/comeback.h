/*
 * --reboot and --verify: after the command, waits until the node has a new boot id and passes its
 * check, connecting again as often as it takes. The rules of link.h hold for it.
 */
#ifndef ENGINE_COMEBACK_H
#define ENGINE_COMEBACK_H

#include "clusrun/engine/shell.h"
#include "clusrun/transport/transport.h"

struct comeback;

struct comeback_events {
    void (*prepared)(void *owner); /* the command may be sent */
    /* The task's result, in place of `prepared` or after comeback_await. */
    void (*ended)(void *owner, const struct result *result);
};

/* --verify as a command: it runs with the variables, directory and rights of the main one. */
struct command comeback_verify_command(const struct job *job);

/* Before the command: for a reboot, reads the boot id over the place's link. */
struct comeback *comeback_prepare(const struct place *place, struct dialer *dialer,
                                  const struct comeback_events *events, void *owner);
void comeback_close(struct comeback *comeback); /* accepts NULL */

/* Whether a command that ended so is to be followed up. A reboot may cut the command off. */
bool comeback_is_due(const struct comeback *comeback, const struct result *command);

/*
 * After the command. Takes over the connection, and closes it no sooner than the loop's next turn.
 * Returns what comeback_resume would need to go on; its strings last until the close.
 */
struct result comeback_await(struct comeback *comeback, const struct result *command,
                             bool link_broken, struct connection *connection);

/* In place of both: goes on with the wait of an earlier try, whose result `is_waiting`. */
struct comeback *comeback_resume(const struct place *place, struct dialer *dialer,
                                 const struct result *earlier, const struct comeback_events *events,
                                 void *owner);

/* Ends the waiting, or makes it end as soon as it begins. */
void comeback_cancel(struct comeback *comeback, const char *cause);

#endif
