/* Which attributes mean something to the program, and what values they may have. */
#ifndef HOSTLISTS_ATTRIBUTE_H
#define HOSTLISTS_ATTRIBUTE_H

#include "common/error.h"

#include <stddef.h>

/* Letters, digits, '_', '.' and '-', starting with a letter or '_'. */
bool attribute_is_name(const char *name);

/* These take the name in lower case. */
bool attribute_is_for_connecting(const char *name); /* `addr`, `addr.NETWORK`, `user` or `port` */
bool attribute_is_number(const char *name);
bool attribute_has_meaning(const char *name);
bool attribute_is_secret(const char *name); /* judged by its name */
bool attribute_check(const char *name, const char *value, struct error *err);

/* The names that have a meaning; NULL past the last. */
const char *attribute_known(size_t index);

/* `value` with `%n` made the host in `node_name`, and `%%` a percent sign. The caller frees it. */
char *attribute_expand(const char *value, const char *node_name);

#endif
