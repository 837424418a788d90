/*
 * One SSH destination, with the settings and keys that were read for it. It is reference-counted,
 * since work on another thread may outlast the connection that asked for it. Only the loop's thread
 * takes and releases references.
 */
#ifndef TRANSPORT_SSH_DESTINATION_H
#define TRANSPORT_SSH_DESTINATION_H

#include "clusrun/transport/ssh/fingerprint.h"
#include "common/errand.h"

struct destination;

/* Does no I/O. The request's strings are copied. */
struct destination *destination_new(const struct ssh_shared *shared,
                                    const struct ssh_request *request, struct error *err);
void destination_release(struct destination *destination); /* accepts NULL */

/* Called when one of the errands below ends; `failure` is NULL when all went well. */
typedef void destination_done(void *owner, const struct link_failure *failure);

/*
 * Reads keys and known_hosts. For CLIENT_OPENSSH it also finds the ControlPath, and for CLIENT_AUTO
 * it sets destination_why_ssh. Until it is done nothing else may be called; after abandoning it,
 * only destination_release.
 */
struct errand *destination_prepare(struct destination *destination, struct errand_pool *errands,
                                   enum ssh_client client, bool takes_fingerprint,
                                   destination_done *done, void *owner);

/* What that has taken, to be completed. Returns NULL, or why there is none. */
const char *destination_fingerprint(const struct destination *destination,
                                    struct fingerprint *fingerprint);

/* Adds the key to known_hosts. */
struct errand *destination_save_key(struct destination *destination, struct errand_pool *errands,
                                    struct wire key, destination_done *done, void *owner);

/* Before ssh logs in: see known_hosts_settle_name. */
void destination_settle_name(struct destination *destination);

const struct ssh_host *destination_host(const struct destination *destination);
const char *
destination_why_ssh(const struct destination *destination); /* NULL if libssh2 will do */

/* A `struct login` that lacks only the loop, the socket, the window and the owner's part. */
struct login destination_login(const struct destination *destination);

/* What known_hosts and StrictHostKeyChecking make of a key. */
struct key_decision {
    enum trust trust;
    enum remedy remedy; /* REMEDY_HOST_KEY has already changed the types of the next login */
    bool is_new;        /* accepted, and to be saved in known_hosts */
    struct error why;   /* for any trust but TRUST_FULL */
};

void destination_check_key(struct destination *destination, struct wire key,
                           struct key_decision *decision);

#endif
