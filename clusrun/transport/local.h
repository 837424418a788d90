/* The local transport: every node is this machine, and a command is a child of $SHELL -c. */
#ifndef TRANSPORT_LOCAL_H
#define TRANSPORT_LOCAL_H

#include "clusrun/transport/link.h"

#include <uv.h>

/* As under sshd, a command leads a session of its own, and starts in the home directory. */
struct link *local_open(uv_loop_t *loop, const struct link_events *events, void *owner);

#endif
