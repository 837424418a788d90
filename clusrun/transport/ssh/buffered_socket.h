/* A connected socket on a loop, with a queue each way. */
#ifndef TRANSPORT_SSH_BUFFERED_SOCKET_H
#define TRANSPORT_SSH_BUFFERED_SOCKET_H

#include "common/buffer.h"

#include <stdbool.h>
#include <uv.h>

struct buffered_socket;

/* Takes over fd. `activity` is called when bytes have arrived or left, or the peer has ended. */
struct buffered_socket *buffered_socket_new(uv_loop_t *loop, int fd, void (*activity)(void *owner),
                                            void *owner);
void buffered_socket_close(
    struct buffered_socket *socket); /* drops what is still queued; accepts NULL */

struct buffer *buffered_socket_inbox(struct buffered_socket *socket); /* the owner consumes it */
void buffered_socket_pause(struct buffered_socket *socket, bool paused);

/* Why no more will arrive, or NULL. The inbox may still hold bytes from before. */
const char *buffered_socket_end(const struct buffered_socket *socket);

bool buffered_socket_was_reset(
    const struct buffered_socket *socket); /* it ended, and not by an orderly close */
uint64_t buffered_socket_last_heard(const struct buffered_socket *socket); /* as uv_now */

/* Queuing always succeeds, and sends nothing until the flush. Hold back while it is full. */
void buffered_socket_queue(struct buffered_socket *socket, const void *data, size_t size);
void buffered_socket_flush(struct buffered_socket *socket);
bool buffered_socket_is_full(const struct buffered_socket *socket);
void buffered_socket_end_output(struct buffered_socket *socket); /* after what is queued */

#endif
