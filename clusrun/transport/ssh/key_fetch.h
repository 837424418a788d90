/*
 * Asks ssh about a node's host key, where the native transport cannot tell. ssh offers the node no
 * key or password. Both block until it ends or `stop_fd` turns readable.
 */
#ifndef TRANSPORT_SSH_KEY_FETCH_H
#define TRANSPORT_SSH_KEY_FETCH_H

#include "clusrun/transport/ssh/login.h"

/*
 * Gives the key, and the name that ssh files it under, to free(). It gives neither, and succeeds,
 * when ssh trusts the node on other grounds, such as a KnownHostsCommand.
 */
bool key_fetch(const struct login *login, int stop_fd, struct buffer *key, char **name,
               struct error *err);

/* Whether ssh trusts the node as things stand. Fails when it got no verdict. */
bool key_verify(const struct login *login, int stop_fd, bool *is_trusted, struct error *err);

#endif
