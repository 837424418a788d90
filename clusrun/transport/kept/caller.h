/*
 * In the keeper: one call, from its connecting to its end. It has a transport of its own, which
 * reads ssh_config, known_hosts and the keys afresh, and which is freed with its secrets when the
 * call ends. The connections that it made live on.
 */
#ifndef TRANSPORT_KEPT_CALLER_H
#define TRANSPORT_KEPT_CALLER_H

#include "clusrun/transport/kept/store.h"

/* What the keeper gives to all calls. It outlives them. */
struct keeper_services {
    uv_loop_t *loop;
    struct kept_store *store;
    const char *identity;
    void (*retire)(void *keeper);
    void (*call_ended)(void *keeper);
    void *keeper;
};

void caller_serve(const struct keeper_services *services, int fd); /* takes over fd */

#endif
