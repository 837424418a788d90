/*
 * The way to a node. This picks a transport, makes the connection under it (direct, through a
 * jump host or a ProxyCommand), retries and falls back, and ends with a link or a failure. All of
 * that happens before any command is sent.
 */
#ifndef TRANSPORT_TRANSPORT_H
#define TRANSPORT_TRANSPORT_H

#include "clusrun/model/targets.h"
#include "clusrun/transport/link.h"
#include "common/vault.h"
#include "common/wire.h"

#include <uv.h>

/* What all connections of a run share, across threads: ssh_config, keys and known_hosts. */
struct transport;

/* Call it before any other thread starts. NULL means bad input. Both must outlive it. */
struct transport *transport_new(const struct access *access, struct vault *vault,
                                struct error *err);
void transport_free(struct transport *transport); /* accepts NULL; after every loop has ended */

/*
 * Whether it can reach the targets as they ask. `wanted` tells by rank which will be used first.
 * Both must outlive it. Call it before any connection.
 */
bool transport_admit(struct transport *transport, const struct targets *targets, const bool *wanted,
                     struct error *err);

/* Ends prompts and waits for the agent, now and later. Any thread may call it. */
void transport_stop(struct transport *transport);

/* The most descriptors that one connection holds. */
unsigned transport_descriptors(const struct transport *transport);

unsigned transport_threads(const struct transport *transport, unsigned wanted); /* or 0 for any */

/* Like "root@10.0.0.7:22 (native)", to free(); NULL when the node's settings are unusable. */
char *transport_describe(struct transport *transport, const struct node *node, struct error *err);

char *transport_versions(void); /* of the libraries in use, to free() */

/* What the connections of one loop share: their jump hosts. */
struct dialer;

/* `fanout` is of the whole run. The more connections there are, the less each may hold. */
struct dialer *dialer_new(struct transport *transport, uv_loop_t *loop, size_t fanout);
void dialer_close(struct dialer *dialer); /* after its connections; the loop then runs out */

/* One node's link, from the first try to the close. The rules of link.h hold for it too. */
struct connection;

/* Gives up at the connect timeout, after the retries that were asked for. */
struct connection *connection_open(struct dialer *dialer, const struct node *node,
                                   const struct link_events *events, void *owner);

/* Only fetches the host key: `opened` means that connection_host_key has it. There is no link. */
struct connection *connection_scan(struct dialer *dialer, const struct node *node,
                                   const struct link_events *events, void *owner);
struct wire connection_host_key(const struct connection *connection);

struct link *connection_link(const struct connection *connection); /* once opened */
const char *connection_transport(const struct connection *connection);
const char *connection_fallback(const struct connection *connection); /* why not native, or NULL */
const char *connection_warning(const struct connection *connection);  /* for the result, or NULL */

/* Whether the user should hear of the detour: a setting forced it, or only ssh got in. */
bool connection_fallback_is_news(const struct connection *connection);

void connection_close(struct connection *connection); /* closes the link too; accepts NULL */

#endif
