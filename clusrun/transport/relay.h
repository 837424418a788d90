/* Copies bytes both ways between a tunnel and a local socket, each side pushing back on the other.
 */
#ifndef TRANSPORT_RELAY_H
#define TRANSPORT_RELAY_H

#include "clusrun/transport/link.h"
#include "common/error.h"

#include <uv.h>

struct relay;

/* `*fd` is the socket's far end, for the caller. The channel must outlive the relay. */
struct relay *relay_new(uv_loop_t *loop, struct channel *channel, int *fd, struct error *err);
void relay_free(struct relay *relay); /* accepts NULL */

/* The channel's owner passes its `data`, `drained` and `ended` events on. */
void relay_data(struct relay *relay, const char *data, size_t size);
void relay_drained(struct relay *relay);
void relay_ended(struct relay *relay);

#endif
