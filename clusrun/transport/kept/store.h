/* The keeper's connections. Each is idle, or lent to one call. */
#ifndef TRANSPORT_KEPT_STORE_H
#define TRANSPORT_KEPT_STORE_H

#include "clusrun/transport/ssh/fingerprint.h"

struct kept_store;
struct kept_entry;

/* `emptied` comes from the loop when the last connection has been idle for its time. */
struct kept_store *kept_store_new(uv_loop_t *loop, size_t limit, void (*emptied)(void *owner),
                                  void *owner);
void kept_store_free(struct kept_store *store); /* once it is empty */
bool kept_store_is_empty(const struct kept_store *store);

/* Lends an idle one, or gives NULL. Those that are broken, or trusted on other grounds, close. */
struct kept_entry *kept_store_lend(struct kept_store *store, const struct fingerprint *fingerprint);

void kept_store_close_idle(struct kept_store *store, const struct fingerprint *fingerprint);

/* Takes over a connection that is logging in, as lent. NULL, without that, at the limit. */
struct kept_entry *kept_store_add(struct kept_store *store, struct connection *connection,
                                  const struct fingerprint *fingerprint, const char *node,
                                  const char *login);

struct connection *kept_entry_connection(const struct kept_entry *entry);

/* Its channels must be closed. It is kept for `keep` milliseconds; with 0 it closes now. */
void kept_entry_return(struct kept_entry *entry, uint64_t keep);

void kept_store_retire(struct kept_store *store); /* closes what is idle, now and from now on */
void kept_store_list(const struct kept_store *store, struct buffer *json); /* an array */

#endif
