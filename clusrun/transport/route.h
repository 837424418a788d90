/* What one destination needs for a login, worked out from the run's shared settings. */
#ifndef TRANSPORT_ROUTE_H
#define TRANSPORT_ROUTE_H

#include "clusrun/transport/kerberos.h"
#include "clusrun/transport/login.h"
#include "clusrun/transport/transport.h"

enum transport_kind {
    TRANSPORT_AUTO,
    TRANSPORT_NATIVE,
    TRANSPORT_OPENSSH,
    TRANSPORT_LOCAL,
    TRANSPORT_SLURM
};

enum transport_kind transport_kind(const struct transport *transport);
const struct targets *
transport_targets(const struct transport *transport); /* NULL unless admitted */
const bool *transport_wanted(const struct transport *transport);

/* A `struct login` with the parts that all nodes share filled in. */
struct login transport_login(const struct transport *transport);
struct keyring *transport_keyring(const struct transport *transport);
struct kerberos *transport_kerberos(const struct transport *transport);
struct penalties *transport_penalties(const struct transport *transport);
struct lookups *transport_lookups(const struct transport *transport);

struct ssh_request transport_request(const struct transport *transport, const struct node *node);

/* Does no I/O. Free it with ssh_host_free. */
struct ssh_host *transport_resolve(const struct transport *transport,
                                   const struct ssh_request *request, struct error *err);

/* Reads the host's known_hosts files, so it may block, and sets `also_known_as`. */
bool transport_load_host_keys(const struct transport *transport, const struct ssh_request *request,
                              struct ssh_host *host, struct error *err);

#endif
