/* In a call: a channel that the keeper has open. Its output waits here while it is paused. */
#ifndef TRANSPORT_KEPT_CHANNEL_H
#define TRANSPORT_KEPT_CHANNEL_H

#include "clusrun/transport/kept/frames.h"
#include "clusrun/transport/link.h"

/* The channels of one call. */
struct kept_channels;

struct kept_channels *kept_channels_new(uv_loop_t *loop, size_t window);
void kept_channels_free(struct kept_channels *channels); /* after each has been closed */

/* With NULL as `frames`, the keeper is gone, and it ends at once as one that was not sent. */
struct channel *kept_channel_open(struct kept_channels *channels, const struct link_type *type,
                                  struct frame_stream *frames, uint32_t id, uint32_t connection_id,
                                  const struct channel_request *request,
                                  const struct channel_events *events, void *owner);

void kept_channels_take(struct kept_channels *channels, struct frame frame);

/* The keeper is gone. Each ends after what has arrived, as a channel that may have been sent. */
void kept_channels_break(struct kept_channels *channels, const char *cause);

/* For struct link_type. */
void kept_channel_write(struct channel *base, const char *data, size_t size);
void kept_channel_end_input(struct channel *base);
void kept_channel_pause(struct channel *base, bool paused);
void kept_channel_ping(struct channel *base, void (*answered)(void *owner));
void kept_channel_close(struct channel *base);

#endif
