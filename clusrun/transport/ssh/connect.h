/*
 * An SSH connection to one node. It reads the keys, opens a byte stream and logs in. When that
 * fails, it decides whether to try again, to fall back to ssh, or to give up.
 */
#ifndef TRANSPORT_SSH_CONNECT_H
#define TRANSPORT_SSH_CONNECT_H

#include "clusrun/transport/transport.h"
#include "common/wire.h"

struct connection *connect_to_node(struct dialer *dialer, const struct node *node,
                                   const struct link_events *events, void *owner);

/* Only fetches the host key: `opened` means that connect_host_key has it. There is no link. */
struct connection *connect_for_host_key(struct dialer *dialer, const struct node *node,
                                        const struct link_events *events, void *owner);
struct wire connect_host_key(const struct connection *base);

#endif
