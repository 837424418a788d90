/* A connected socket on a loop, with a queue each way. */
#ifndef TRANSPORT_SSH_BUFFERED_SOCKET_H
#define TRANSPORT_SSH_BUFFERED_SOCKET_H

#include "common/buffer.h"

#include <stdbool.h>
#include <uv.h>

struct conduit;

/* Takes over fd. `activity` comes when bytes arrived, queued bytes left, or the other side ended.
 */
struct conduit *conduit_new(uv_loop_t *loop, int fd, void (*activity)(void *owner), void *owner);
void conduit_close(struct conduit *conduit); /* drops what is still queued; accepts NULL */

struct buffer *conduit_inbox(struct conduit *conduit); /* the owner consumes it */
void conduit_pause(struct conduit *conduit, bool paused);

/* Why no more will arrive, or NULL. The inbox may still hold bytes from before. */
const char *conduit_end(const struct conduit *conduit);

bool conduit_was_reset(const struct conduit *conduit); /* it ended, and not by an orderly close */
uint64_t conduit_last_heard(const struct conduit *conduit); /* as uv_now */

/* Queuing always succeeds, and sends nothing until the flush. Hold back while it is full. */
void conduit_queue(struct conduit *conduit, const void *data, size_t size);
void conduit_flush(struct conduit *conduit);
bool conduit_is_full(const struct conduit *conduit);
void conduit_end_output(struct conduit *conduit); /* after what is queued */

#endif
