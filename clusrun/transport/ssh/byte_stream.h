/* The byte stream that an SSH connection runs over. The rules of link.h hold for it. */
#ifndef TRANSPORT_SSH_BYTE_STREAM_H
#define TRANSPORT_SSH_BYTE_STREAM_H

#include "clusrun/ssh/config.h"
#include "clusrun/transport/link.h"
#include "common/askpass.h"
#include "common/buffer.h"

#include <netdb.h>
#include <uv.h>

/* Exactly one of the two comes. The stream must stay open for as long as the socket is in use. */
struct byte_stream_events {
    void (*ready)(void *owner, int fd); /* a connected socket, which the owner takes over */
    void (*failed)(void *owner, const struct link_failure *failure);
};

/* Each kind puts this first in its own hidden struct. */
struct byte_stream {
    void (*close)(struct byte_stream *byte_stream);
    /* The next two may be NULL. This one tells the stream that the node has been heard from. */
    void (*node_answered)(struct byte_stream *byte_stream);
    /* Adds what it knows to the cause of an `unreachable` failure, and may change the rest. */
    void (*amend)(struct byte_stream *byte_stream, struct link_failure *failure,
                  struct buffer *cause);
};

/* Tries the addresses in turn, sharing `timeout` milliseconds among them. They are not copied. */
struct byte_stream *byte_stream_tcp(uv_loop_t *loop, const struct addrinfo *addresses,
                                    uint64_t timeout, const struct byte_stream_events *events,
                                    void *owner);

/* Runs a ProxyCommand. It has no terminal, so an ssh in it gets its secrets from `askpass`. */
struct byte_stream *byte_stream_command(uv_loop_t *loop, const struct ssh_host *host,
                                        struct askpass *askpass,
                                        const struct byte_stream_events *events, void *owner);

#endif
