/* A command for a node, with its rights and limits. A plain value that borrows its strings. */
#ifndef MODEL_COMMAND_H
#define MODEL_COMMAND_H

#include "common/strlist.h"

#include <stdbool.h>
#include <stdint.h>

#define ATTRIBUTE_PREFIX "CLUSRUN_ATTR_" /* of the variables that hold a node's attributes */

struct mentions;

struct command {
    const char *text;                /* for the login shell */
    struct strlist environment;      /* each NAME=VALUE */
    const struct mentions *mentions; /* of a script that it runs (action/attributes.h), or NULL */
    const char *workdir;
    const char *input;        /* a local file, or "-", sent to every node's stdin */
    const char *remote_input; /* a file on the node to use as stdin */
    const char *sudo_user;    /* whom `sudo` makes it run as; NULL for root */
    const char
        *launcher; /* shell that runs in place of the text, and gets it as $1 (action/remote.h) */
    uint64_t timeout; /* milliseconds, or 0 for none */
    bool ok_codes[256];
    bool is_argv; /* the text is a program and its arguments, each quoted */
    bool sudo;
    bool keeps_directory; /* it stays in the login's, even if `sudo_user` may not enter that */
    bool pty;
    bool raw;
    bool kill_on_disconnect;
    bool
        awaits_close; /* output that a background process holds is read however long it is silent */
};

#endif
