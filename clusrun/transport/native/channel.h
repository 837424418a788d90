/* One command on a native link. The link opens libssh2's channel for it, and advances it. */
#ifndef NATIVE_CHANNEL_H
#define NATIVE_CHANNEL_H

#include "clusrun/transport/link.h"
#include "clusrun/transport/native/session.h"
#include "common/strlist.h"

struct native_channel;

/* What a link's channels share. It outlives them. */
struct channel_context {
    const struct link_type *type;
    struct session *session;
    const struct strlist *environment;
    void (*wake)(void *link); /* asks for native_channel_advance to be called from the loop */
    void *link;
};

struct native_channel *native_channel_new(const struct channel_context *context,
                                          const struct channel_request *request,
                                          const struct channel_events *events, void *owner);
void native_channel_free(struct native_channel *channel); /* leaves libssh2's channel alone */

/* A new channel waits to be attached or refused. `number` counts the session's opens from 0. */
bool native_channel_is_waiting(const struct native_channel *channel);
void native_channel_attach(struct native_channel *channel, LIBSSH2_CHANNEL *raw, uint32_t number);
void native_channel_refuse(struct native_channel *channel, const char *cause);

/* Does what can be done now, raising events. Returns whether anything happened. */
bool native_channel_advance(struct native_channel *channel);

/* Ends it, unless it is paused and holds data. For an ended session, once no channel advances. */
void native_channel_break(struct native_channel *channel);

/* Its command is about to be sent, or was sent and has not been seen to exit. */
bool native_channel_may_run(const struct native_channel *channel);

bool native_channel_awaits_input(const struct native_channel *channel); /* as its request says */
bool native_channel_is_gone(const struct native_channel *channel); /* closed, and ready to free */
LIBSSH2_CHANNEL *native_channel_raw(const struct native_channel *channel); /* or NULL */

/* For struct link_type. */
void native_channel_write(struct channel *base, const char *data, size_t size);
void native_channel_end_input(struct channel *base);
void native_channel_pause(struct channel *base, bool paused);
void native_channel_ping(struct channel *base, void (*answered)(void *owner));
void native_channel_close(struct channel *base);

#endif
