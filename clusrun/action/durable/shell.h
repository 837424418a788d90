/* The commands that make and visit a node's spool, built from shell.sh. */
#ifndef ACTION_DURABLE_SHELL_H
#define ACTION_DURABLE_SHELL_H

#include "clusrun/action/place.h"
#include "clusrun/model/command.h"

#define DURABLE_KEPT_SCRIPT ".kept/script" /* added to the name of a script's directory */

enum spool_visit {
    SPOOL_STORE,  /* makes the spool, and stores the command's input in it */
    SPOOL_LAUNCH, /* makes the spool unless the first has, starts the command, and follows it */
    SPOOL_COLLECT /* follows a command that was started earlier */
};

struct spool_address {
    const char *token;  /* of the spool, and of its command's processes */
    const char *mark;   /* of this visit's messages */
    const char *script; /* the directory of a stored script, for the spool to take over, or NULL */
    bool reboots;       /* the command does, which may take the spool's directory away */
};

/* `command` as it is sent for a visit. It borrows from that, and `texts` keeps the rest. */
struct command durable_shell_command(enum spool_visit visit, const struct place *place,
                                     const struct command *command, struct spool_address address,
                                     struct strlist *texts);

#endif
