/*
 * A call's side of the keeper. Its connections are the keeper's, by proxy. Where the keeper cannot
 * be reached, or cannot keep a node's connection, the call logs in as it does without --keep.
 */
#ifndef TRANSPORT_KEPT_CLIENT_H
#define TRANSPORT_KEPT_CLIENT_H

#include "clusrun/transport/type.h"

struct keeper_client *keeper_client_new(struct dialer *dialer, size_t fanout); /* does no I/O */
void keeper_client_close(struct keeper_client *client); /* after its connections; accepts NULL */

struct connection *keeper_client_open(struct keeper_client *client, const struct node *node,
                                      const struct link_events *events, void *owner);

#endif
