/*
 * The channels of one link, spoken as RFC 4254 messages to a master in proxy mode. It does no I/O.
 * Channel events come only from channels_receive and channels_work.
 */
#ifndef OPENSSH_CHANNELS_H
#define OPENSSH_CHANNELS_H

#include "clusrun/transport/link.h"
#include "common/strlist.h"
#include "common/wire.h"

struct channels;

/* How messages are sent. Each begins with a zero, where SSH has the length of the padding. */
struct channels_io {
    void (*send)(void *owner, const struct buffer *head, const void *data, size_t size);
    bool (*has_room)(void *owner); /* once it has room again, it calls channels_work */
    void (*wake)(void *owner);     /* asks for a call to channels_work */
};

/* `environment` (NAME=VALUE, for each command) must outlive the result. */
struct channels *channels_new(const struct channels_io *io, void *owner, uint32_t window,
                              const struct strlist *environment);
void channels_free(struct channels *channels); /* not from inside an event */

/* Asks for agent forwarding with each command. The master then serves the agent itself. */
void channels_forward_agent(struct channels *channels);

/* Refuses a command while another may be running; see DROPBEAR_IS_BUSY. */
void channels_run_singly(struct channels *channels);

/* Returns false for a message that breaks the protocol; the link should then be broken. */
bool channels_receive(struct channels *channels, struct wire message);

void channels_work(struct channels *channels);

/* Nothing more is sent. Each channel, later ones too, ends once its data has been passed on. */
void channels_break(struct channels *channels, const char *cause);

/* The functions of struct link_type. */
struct channel *channels_open(struct channels *channels, const struct link_type *type,
                              const struct channel_request *request,
                              const struct channel_events *events, void *owner);
void channels_write(struct channel *base, const char *data, size_t size);
void channels_end_input(struct channel *base);
void channels_pause(struct channel *base, bool paused);
void channels_ping(struct channel *base, void (*answered)(void *owner));
void channels_close(struct channel *base);

#endif
