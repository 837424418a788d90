/*
 * How nodes are reached. A connection uses the transport that the user chose, retries and falls
 * back, and ends with a link or a failure. All of that happens before any command is sent.
 */
#ifndef TRANSPORT_TRANSPORT_H
#define TRANSPORT_TRANSPORT_H

#include "clusrun/model/targets.h"
#include "clusrun/transport/link.h"
#include "common/vault.h"

#include <uv.h>

/* What a caller may need to know of a transport before it starts one. */
struct transport_traits {
    bool is_local;             /* commands run on this machine, as this user */
    bool reaches_only_targets; /* connection_open takes no node but those of the targets */
    bool can_be_kept;          /* with access.keep, the keeper holds its connections */
};

struct transport_traits transport_traits(const char *name); /* all false for an unknown name */

/* What all connections of a run share, across threads, such as ssh_config and the keys. */
struct transport;

/* Call it before any other thread starts. NULL on bad input. Its arguments must outlive it. */
struct transport *transport_new(const struct access *access, struct vault *vault,
                                struct error *err);
void transport_free(struct transport *transport); /* accepts NULL; after every loop has ended */

/*
 * Whether it can reach the targets in the way that their `access` asks. `wanted` tells by rank
 * which of them the first round uses. Both must outlive the transport. Call it before any
 * connection.
 */
bool transport_admit(struct transport *transport, const struct targets *targets, const bool *wanted,
                     struct error *err);

/* Cancels password prompts and waits for ssh-agent, present and future. Any thread may call it. */
void transport_stop(struct transport *transport);

/* The most descriptors that one connection holds. */
unsigned transport_descriptors(const struct transport *transport);

/* How many loops may use it, of the `wanted`. For both, 0 leaves the choice to the engine. */
unsigned transport_threads(const struct transport *transport, unsigned wanted);

/* Like "root@10.0.0.7:22 (native)", to free(); NULL when the node's settings are unusable. */
char *transport_describe(struct transport *transport, const struct node *node, struct error *err);

char *transport_versions(void); /* of the libraries in use, to free() */

/* What the connections of one loop share, such as their jump hosts. */
struct dialer;

/* `fanout` is of the whole run. The more connections there are, the less each may buffer. */
struct dialer *dialer_new(struct transport *transport, uv_loop_t *loop, size_t fanout);
void dialer_close(struct dialer *dialer); /* after its connections; the loop can then end */

/* One node's link, from the first try to the close. The rules of link.h hold for it too. */
struct connection;

/* Gives up at the connect timeout, after the retries that were asked for. */
struct connection *connection_open(struct dialer *dialer, const struct node *node,
                                   const struct link_events *events, void *owner);

/* A second connection, for much data. NULL if it would be no faster than `link`, or is not wanted.
 */
struct connection *connection_open_faster(struct dialer *dialer, const struct node *node,
                                          const struct link *link, const struct link_events *events,
                                          void *owner);

struct link *connection_link(const struct connection *connection); /* once opened */
const char *connection_transport(const struct connection *connection);
const char *connection_fallback(const struct connection *connection); /* why ssh is used, or NULL */
const char *connection_warning(const struct connection *connection);  /* for the result, or NULL */

/* Whether the user should be told of the fallback: a setting forced it, or only ssh got in. */
bool connection_fallback_is_news(const struct connection *connection);

void connection_close(struct connection *connection); /* closes the link too; accepts NULL */

#endif
