/* One login to a jump host, and the tunnels through it. */
#ifndef TRANSPORT_JUMP_H
#define TRANSPORT_JUMP_H

#include "clusrun/transport/dialer.h"

struct jump;

struct jump *jump_new(struct dialer *dialer, const char *hops);
void jump_release(struct jump *jump); /* it lasts until its tunnels are closed too; accepts NULL */

/* Whether a new login is due. A refused one never is: trying again for each node would not help. */
bool jump_is_spent(const struct jump *jump);

struct carrier *jump_tunnel(struct jump *jump, const char *host, unsigned port,
                            const struct carrier_events *events, void *owner);

#endif
