/*
 * Messages over a Unix socket between a call and the keeper. Each has a type, the id of what it is
 * about, and a body. They may hold a password, so they are wiped on both sides. Events follow the
 * rules of link.h.
 */
#ifndef TRANSPORT_KEPT_FRAMES_H
#define TRANSPORT_KEPT_FRAMES_H

#include "clusrun/transport/kept/protocol.h"

#include <uv.h>

struct frame_stream;

struct frame {
    enum message type;
    uint32_t id;
    struct wire body;
};

struct frames_events {
    void (*frame)(void *owner, struct frame frame);
    void (*ended)(void *owner); /* the last event, after all that the peer did send */
};

struct frame_stream *frames_new(uv_loop_t *loop, int fd, const struct frames_events *events,
                                void *owner);
void frames_close(
    struct frame_stream *frames); /* sends what it can without waiting; accepts NULL */

/* Queues a message. All that are queued leave together, before the loop sleeps. */
void frames_send(struct frame_stream *frames, enum message type, uint32_t id, const void *body,
                 size_t size);

/* The same with a body that was built for it, which is wiped and freed. */
void frames_send_built(struct frame_stream *frames, enum message type, uint32_t id,
                       struct buffer *body);

size_t frames_backlog(const struct frame_stream *frames); /* bytes that have not left */

/* The same form, for messages that wait elsewhere. frame_take is false until one is whole. */
void frame_add(struct buffer *out, struct frame frame);
bool frame_take(struct wire *bytes, struct frame *frame);

#endif
