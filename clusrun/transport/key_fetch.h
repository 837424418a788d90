/* Gets a node's host key through ssh, for a node that the native transport cannot talk to. */
#ifndef TRANSPORT_KEY_FETCH_H
#define TRANSPORT_KEY_FETCH_H

#include "clusrun/transport/login.h"

/*
 * Blocks until ssh ends or `stop_fd` turns readable; ssh offers the node no key or password.
 * Gives the key, and the name that ssh files it under, to free(). It gives neither, and succeeds,
 * when ssh trusts the node on other grounds, such as a KnownHostsCommand.
 */
bool key_fetch(const struct login *login, int stop_fd, struct buffer *key, char **name,
               struct error *err);

#endif
