/* All that an SSH transport is given to log in to one node. */
#ifndef TRANSPORT_SSH_LOGIN_H
#define TRANSPORT_SSH_LOGIN_H

#include "clusrun/model/targets.h"
#include "clusrun/ssh/config.h"
#include "clusrun/ssh/keyring.h"
#include "clusrun/ssh/known_hosts.h"
#include "clusrun/transport/link.h"
#include "clusrun/transport/ssh/penalties.h"
#include "common/askpass.h"
#include "common/errand.h"

#include <uv.h>

/* Without ServerAlive settings, a silent node is given up after interval x (count + 1). */
enum {
    ALIVE_INTERVAL_S = 10,
    ALIVE_COUNT = 3
};

enum trust {
    TRUST_NONE,
    TRUST_KEYS_ONLY, /* go on, but send no password: the key is wrong and checking is off */
    TRUST_FULL,
};

/* The struct need last only for the call, but what it points to until the link is closed. */
struct login {
    uv_loop_t *loop;
    struct errand_pool *errands;
    const struct access *access;
    const struct ssh_request *request;
    const struct ssh_host *host;
    struct known_hosts *known_hosts;
    const struct identities *identities;
    struct vault *vault;
    struct askpass *askpass;
    const char *host_key_types; /* to ask for, best first */
    int fd;                     /* a connected socket that the link takes over, or -1 for none */
    uint32_t window;            /* bytes that a channel may hold while paused */
    bool is_bulk;               /* as in struct access, for this login */
    bool may_fall_back;         /* the owner will try ssh after REMEDY_OPENSSH */
    struct login_trace *trace;  /* which the link keeps up to date until it opens or fails */
    /* Checks the host key for the native transport, and fills `failure` for TRUST_NONE. */
    enum trust (*check_key)(void *owner, struct wire key, struct link_failure *failure);
    const struct link_events *events;
    void *owner;
};

/*
 * Neither has a deadline for logging in: the owner closes a link that takes too long.
 * The native transport needs `fd`, and opens no tunnels. Without `fd`, ssh connects by itself.
 */
struct link *native_open(const struct login *login);
struct link *openssh_open(const struct login *login);

#endif
