/*
 * An ssh of our own that logs in to one node and listens on a private control socket. It dies with
 * us. Events follow the rules of link.h.
 */
#ifndef OPENSSH_MASTER_H
#define OPENSSH_MASTER_H

#include "clusrun/transport/ssh/login.h"

struct master;

struct master_events {
    /* The owner connects, and does no more. The socket is then removed, so none is left behind. */
    bool (*listening)(void *owner, const char *socket_path, struct error *err);
    /* The last event, with all that ssh said taken into account. */
    void (*failed)(void *owner, const struct link_failure *failure);
    void (*lost)(void *owner, const char *cause); /* instead of `failed`, once connected */
};

/* Takes over login->fd, even when it fails. */
struct master *master_start(const struct login *login, const struct master_events *events,
                            void *owner, struct error *err);
void master_close(struct master *master); /* accepts NULL; ends ssh */

#endif
