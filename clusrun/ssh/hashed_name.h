/* A host name as HashKnownHosts stores it: |1|SALT|HMAC-SHA1(SALT, name). */
#ifndef SSH_HASHED_NAME_H
#define SSH_HASHED_NAME_H

#include "common/buffer.h"

#include <stdbool.h>

struct hashed_name;

struct hashed_name *hashed_name_parse(const char *text); /* to free(); NULL when malformed */
bool hashed_name_matches(const struct hashed_name *hashed, const char *name, size_t size);

/* Appends `name` hashed with a new salt. False when the system has no random bytes. */
bool hashed_name_write(struct buffer *text, const char *name);

#endif
