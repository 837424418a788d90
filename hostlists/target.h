/*
 * The spelling of one node: `host`, `user@host:port`, `::1` or `user@[::1]:port`. Only characters
 * that mean nothing to a shell, a terminal, a path or ssh's options get past these checks.
 */
#ifndef HOSTLISTS_TARGET_H
#define HOSTLISTS_TARGET_H

#include "common/error.h"

enum {
    NODE_NAME_SIZE = 256 /* of the longest name, with its NUL */
};

struct target {
    char user[NODE_NAME_SIZE]; /* empty when the name has none */
    char host[NODE_NAME_SIZE]; /* without brackets */
    unsigned port;             /* 0 when the name has none */
};

bool target_parse(const char *name, struct target *target, struct error *err);

/* target_parse for a name that is known to be valid. It puts the host in lower case. */
void target_split_lower(const char *name, struct target *target);

/* The name that parses to `target`. The caller frees it. */
char *target_format(const struct target *target);

bool target_check_host(const char *host, struct error *err);
bool target_check_user(const char *user, struct error *err);

#endif
