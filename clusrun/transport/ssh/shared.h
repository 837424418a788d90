/* What the SSH connections of a run share across threads, and the settings of one node. */
#ifndef TRANSPORT_SSH_SHARED_H
#define TRANSPORT_SSH_SHARED_H

#include "clusrun/transport/ssh/kerberos.h"
#include "clusrun/transport/ssh/login.h"
#include "clusrun/transport/type.h"

/* Who logs in. */
enum ssh_client {
    CLIENT_AUTO, /* libssh2, unless the node turns out to need ssh */
    CLIENT_NATIVE,
    CLIENT_OPENSSH,
};

/* The `state` of the SSH transports. Its members are set once; what they point to has locks. */
struct ssh_shared {
    const struct transport *transport;
    enum ssh_client client;
    struct login login; /* with the parts that are the same for all nodes */
    struct ssh_config *config;
    struct keyring *keyring;
    struct kerberos *kerberos;
    struct penalties *penalties;
    struct lookups *lookups;
};

struct ssh_request shared_request(const struct ssh_shared *shared, const struct node *node);

/* Does no I/O. Free the result with ssh_host_free. */
struct ssh_host *shared_resolve(const struct ssh_shared *shared, const struct ssh_request *request,
                                struct error *err);

/* Reads the host's known_hosts files, so it may block, and sets `also_known_as`. */
bool shared_load_host_keys(const struct ssh_shared *shared, const struct ssh_request *request,
                           struct ssh_host *host, struct error *err);

uint64_t shared_connect_timeout(const struct ssh_shared *shared, const struct ssh_host *host);

#endif
