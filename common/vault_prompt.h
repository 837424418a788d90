/* Asks for a secret on the controlling terminal, which is left as it was found on every path. */
#ifndef COMMON_VAULT_PROMPT_H
#define COMMON_VAULT_PROMPT_H

#include "common/error.h"

enum {
    SECRET_LIMIT = 1000 /* bytes; ssh takes little more from its askpass program */
};

/*
 * Shows "clusrun: NAME: " and blocks until a line is typed, `cancel_fd` (-1 for none) is readable,
 * or a signal asks the process to end. That signal, and Ctrl-C, take effect once echo is back on.
 * Returns the line, to wipe and free, or NULL.
 */
char *vault_prompt(const char *name, int cancel_fd, struct error *err);

#endif
