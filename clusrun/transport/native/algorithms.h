/* The algorithms to offer: those that we trust libssh2 with and the user allows. */
#ifndef NATIVE_ALGORITHMS_H
#define NATIVE_ALGORITHMS_H

#include "clusrun/ssh/config.h"
#include "common/wire.h"

#include <libssh2.h>

/* Fails when the user allows none of some kind. */
bool algorithms_offer(LIBSSH2_SESSION *raw, const struct ssh_host *host, const char *host_key_types,
                      struct error *err);

/* Whether a list joined by commas has this name. */
bool algorithms_have(const char *list, struct wire name);

#endif
