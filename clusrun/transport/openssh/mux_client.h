/*
 * A link over a master that the user runs (ControlPath), which is left running. Each channel is an
 * ordinary client of it, as a second ssh would be, and so never learns the name of a signal. Proxy
 * mode would tell it, but is unsafe on a master that others rely on: after a refused open the
 * master dies when we leave, and it can take our close for that of another client's channel.
 */
#ifndef TRANSPORT_OPENSSH_MUX_CLIENT_H
#define TRANSPORT_OPENSSH_MUX_CLIENT_H

#include "clusrun/transport/ssh/login.h"

/* Needs no socket. NULL when the host has no ControlPath that we use, or nothing listens there. */
struct link *mux_client_open(const struct login *login);

/* The ControlPath as `ssh -G` spells it, to free(); NULL if it names none in time. This blocks. */
char *mux_client_find_path(const struct login *login);

#endif
