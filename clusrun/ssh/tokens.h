/* The %-tokens and ${VARIABLES} in ssh_config's values. */
#ifndef SSH_TOKENS_H
#define SSH_TOKENS_H

#include "common/account.h"
#include "common/error.h"

struct tokens {
    const struct account *account;
    const char *typed_host;
    const char *hostname;
    const char *key_alias;
    const char *known_as;
    const char *user;
    const char *jump;
    unsigned port;
};

enum token_use {
    TOKENS_IN_PATH,     /* all tokens, and variables */
    TOKENS_IN_LOOKUP,   /* the same and %H, for KnownHostsCommand */
    TOKENS_IN_USER,     /* as in a path, without %r and %C */
    TOKENS_IN_HOSTNAME, /* %h */
    TOKENS_IN_COMMAND,  /* %h %k %n %p %r, and only with values that a shell takes as plain text */
};

bool tokens_are_in(const char *text); /* or variables */

/* The result is to free(). NULL for an unknown token, an unset variable or an unsafe value. */
char *tokens_expand(const struct tokens *tokens, enum token_use use, const char *text,
                    struct error *err);

#endif
