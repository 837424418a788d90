/* The byte stream that an SSH connection runs over. The rules of link.h hold for it. */
#ifndef TRANSPORT_CARRIER_H
#define TRANSPORT_CARRIER_H

#include "clusrun/transport/link.h"

#include <netdb.h>
#include <uv.h>

/* One of the two comes. The carrier stays open for as long as the socket is in use. */
struct carrier_events {
    void (*ready)(void *owner, int fd); /* a connected socket, which the owner takes over */
    void (*failed)(void *owner, const struct link_failure *failure);
};

/* Each kind puts this first in its own hidden struct. */
struct carrier {
    void (*close)(struct carrier *carrier);
    /* What it has to say about a connection that failed, to free(); or NULL. May be NULL itself. */
    char *(*complaint)(struct carrier *carrier);
};

/* Tries the addresses in turn, sharing `patience` milliseconds among them. They are not copied. */
struct carrier *carrier_tcp(uv_loop_t *loop, const struct addrinfo *addresses, uint64_t patience,
                            const struct carrier_events *events, void *owner);

/* Runs a ProxyCommand. */
struct carrier *carrier_command(uv_loop_t *loop, const char *command,
                                const struct carrier_events *events, void *owner);

#endif
