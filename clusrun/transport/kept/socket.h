/*
 * Where the keeper listens: a socket in a folder that only the user can enter. Both ends check that
 * the other is the same user.
 */
#ifndef TRANSPORT_KEPT_SOCKET_H
#define TRANSPORT_KEPT_SOCKET_H

#include "common/error.h"

#include <sys/types.h>

#define KEEPER_FLAG "--keeper" /* makes this program the keeper, which listens on its stdin */

/*
 * A connected socket, or -1. The error's code is then EAGAIN if it is worth trying again soon, and
 * ENOENT if no keeper runs and `may_start` is false.
 */
int keeper_connect(bool may_start, struct error *err);

/*
 * All that decides where a connection leads and that the keeper cannot take over from a call: the
 * program itself, its groups, its view of the network and of files, and the resolver's settings. To
 * free().
 */
char *keeper_identity(void);

#endif
