/*
 * What a transport implements, and the structs behind transport.h. To add one, define its
 * `struct transport_type` and list that in transport.c.
 */
#ifndef TRANSPORT_TYPE_H
#define TRANSPORT_TYPE_H

#include "clusrun/transport/transport.h"
#include "common/errand.h"

enum {
    DEFAULT_CONNECT_TIMEOUT_MS = 15000
};

/* Fixed before any connection is made, so threads share it. */
struct transport {
    const struct transport_type *type;
    const struct access *access;
    struct vault *vault;
    const struct targets *targets; /* NULL until transport_admit, which a key scan never calls */
    const bool *wanted;
    void *state; /* the type's own */
};

struct dialer {
    struct transport *transport;
    uv_loop_t *loop;
    struct errand_pool *errands;  /* for its logins */
    uint32_t window;              /* bytes that a channel may hold while paused */
    struct keeper_client *keeper; /* or NULL */
    void *state; /* the type's own, which it makes when a connection first needs it */
};

/* A transport that retries, or falls back to another, puts this first in its own struct. */
struct connection {
    void (*close)(struct connection *connection);
    struct link *link;
    const char *transport; /* the name of the one in use */
    char *fallback;
    bool fallback_is_news;
    char *warning;
    bool was_retried; /* so its name was looked up more than once */
};

/* For any other transport: a connection that is nothing but its link. It takes the link over. */
struct connection *connection_of_link(struct link *link);

struct transport_type {
    const char *name;
    unsigned descriptors; /* the most that one connection holds */
    bool needs_one_loop;
    struct transport_traits traits;
    int variant; /* tells apart the types that share their functions */

    char *(*describe)(const struct transport *transport, const struct node *node,
                      struct error *err);
    struct connection *(*open)(struct dialer *dialer, const struct node *node,
                               const struct link_events *events, void *owner);

    /* These may be NULL. Those that take a `state` are called only if there is one. */
    struct connection *(*open_faster)(struct dialer *dialer, const struct node *node,
                                      const struct link *link, const struct link_events *events,
                                      void *owner);
    bool (*start)(struct transport *transport, struct error *err);
    bool (*check)(const struct targets *targets, struct error *err); /* for transport_admit */
    void (*stop)(void *state);
    void (*free)(void *state);
    void (*close_dialer)(void *state);
};

extern const struct transport_type auto_transport, native_transport, openssh_transport,
    local_transport, slurm_transport;

#endif
