/* The parts of a dialer and a connection that only this folder uses. */
#ifndef TRANSPORT_DIALER_H
#define TRANSPORT_DIALER_H

#include "clusrun/ssh/config.h"
#include "clusrun/transport/carrier.h"
#include "clusrun/transport/transport.h"

struct transport *dialer_transport(const struct dialer *dialer);
uv_loop_t *dialer_loop(const struct dialer *dialer);
uint32_t dialer_window(const struct dialer *dialer);

struct slurm *dialer_slurm(struct dialer *dialer); /* starts it when first asked */

/* A tunnel to the host through its ProxyJump, whose one login all tunnels of the loop share. */
struct carrier *dialer_tunnel(struct dialer *dialer, const struct ssh_host *host,
                              const struct carrier_events *events, void *owner);

/*
 * Logs in to the last of `hops`, always through ssh. libssh2 can wait for only one tunnel at a
 * time, so there one dead node would hold up all the others behind it.
 */
struct connection *connection_open_jump(struct dialer *dialer, const char *hops,
                                        const struct link_events *events, void *owner);

#endif
