/* Tunnels through jump hosts. All tunnels of a loop share one login to each jump host. */
#ifndef TRANSPORT_SSH_JUMP_H
#define TRANSPORT_SSH_JUMP_H

#include "clusrun/ssh/config.h"
#include "clusrun/transport/ssh/byte_stream.h"
#include "clusrun/transport/type.h"

/*
 * Logs in to the last of `hops`. That connection may itself need a tunnel, through the hops before.
 */
typedef struct connection *jump_connect(struct dialer *dialer, const char *hops,
                                        const struct link_events *events, void *owner);

/* A tunnel to the host through its ProxyJump. The logins are kept in the dialer's `state`. */
struct byte_stream *jump_tunnel(struct dialer *dialer, const struct ssh_host *host,
                                jump_connect *log_in, const struct byte_stream_events *events,
                                void *owner);

void jumps_close(void *state); /* each login lasts until its tunnels are closed too */

#endif
