/*
 * An SSH connection to one node. It reads the keys, opens a byte stream and logs in. When that
 * fails, it decides whether to try again, to fall back to ssh, or to give up.
 */
#ifndef TRANSPORT_SSH_CONNECT_H
#define TRANSPORT_SSH_CONNECT_H

#include "clusrun/transport/ssh/fingerprint.h"
#include "common/wire.h"

struct connection *connect_to_node(struct dialer *dialer, const struct node *node,
                                   const struct link_events *events, void *owner);

/* For connection_open_faster: through ssh and with its fastest cipher, if `link` is native. */
struct connection *connect_faster(struct dialer *dialer, const struct node *node,
                                  const struct link *link, const struct link_events *events,
                                  void *owner);

/* What a connection is about to be. It lasts for the call that it is given to. */
struct identification {
    const struct fingerprint *fingerprint; /* NULL if none can be taken */
    const char *obstacle;                  /* why not; NULL if the name has no address */
    const char *login;                     /* USER@HOST:PORT */
    uint64_t timeout;
};

/*
 * For the keeper. `ask` comes once, before anything is sent, and may close the connection if
 * another will do. One that has opened needs nothing more of its dialer or its transport.
 */
struct connection *connect_after_asking(struct dialer *dialer, const struct node *node,
                                        void (*ask)(void *owner,
                                                    const struct identification *identification),
                                        const struct link_events *events, void *owner);

/* Only fetches the host key: `opened` means that connect_host_key has it. There is no link. */
struct connection *connect_for_host_key(struct dialer *dialer, const struct node *node,
                                        const struct link_events *events, void *owner);
struct wire connect_host_key(const struct connection *base);

#endif
