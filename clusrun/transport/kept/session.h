/*
 * A call's conversation with one keeper, apart from its connections: finding or starting the
 * keeper, the greeting, passing on secrets, and noticing that it hangs. Events follow link.h.
 */
#ifndef TRANSPORT_KEPT_SESSION_H
#define TRANSPORT_KEPT_SESSION_H

#include "clusrun/transport/kept/frames.h"
#include "clusrun/transport/type.h"

struct keeper_session;

struct keeper_session_events {
    void (*ready)(void *owner,
                  struct frame_stream *frames); /* which last until the end or the close */
    void (*frame)(void *owner, struct frame frame);
    void (*ended)(void *owner, const char *cause); /* the last event, with or without `ready` */
};

struct keeper_session *keeper_session_start(const struct dialer *dialer, size_t fanout,
                                            const struct keeper_session_events *events,
                                            void *owner);
void keeper_session_close(struct keeper_session *session); /* accepts NULL */

#endif
