/*
 * Whether a file or a socket is out of other users' hands. A file passes if only this user and root
 * could have written it; finding that out may wait for a directory service.
 */
#ifndef COMMON_TRUST_H
#define COMMON_TRUST_H

#include "common/error.h"

/* Judges the file alone, as ssh does. A missing file passes. */
bool trust_check_file(const char *path, struct error *err);

/* Also judges the folders and links on the way, through which it could have been replaced. */
bool trust_check_path(const char *path, struct error *err);

bool trust_peer_is_us(int fd); /* the other end of this Unix socket is the same user */

#endif
