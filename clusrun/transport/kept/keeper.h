/*
 * The keeper: a background process of this program, one for each user, that holds SSH connections
 * open between calls. It ends when it has neither a connection nor a call.
 */
#ifndef TRANSPORT_KEPT_KEEPER_H
#define TRANSPORT_KEPT_KEEPER_H

#include "clusrun/transport/kept/socket.h"

/* For main, after KEEPER_FLAG. Returns at once, and again in a child when the keeper has ended. */
bool keeper_run(struct error *err);

#endif
