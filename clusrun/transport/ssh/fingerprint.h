/* What must be equal for a connection that is open to stand in for a new one. */
#ifndef TRANSPORT_SSH_FINGERPRINT_H
#define TRANSPORT_SSH_FINGERPRINT_H

#include "clusrun/transport/ssh/shared.h"
#include "common/digest.h"

#include <netdb.h>

/* A plain value. */
struct fingerprint {
    struct digest route; /* ssh_config, the address, user and keys, and the same of jump hosts */
    struct digest trust; /* what the host keys on that route are checked against */
};

/*
 * Reads keys and known_hosts, so it blocks. False where ssh would go by something that cannot be
 * seen from here, which `why` names.
 */
bool fingerprint_take(const struct ssh_shared *shared, const struct ssh_request *request,
                      struct fingerprint *fingerprint, struct error *why);

/* Adds what is known only later: who logs in, and what the name stands for (or NULL). */
void fingerprint_complete(struct fingerprint *fingerprint, const char *transport,
                          const struct addrinfo *addresses);

#endif
