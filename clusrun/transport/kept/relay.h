/* In the keeper: one channel of a call, passed on to a link and back. */
#ifndef TRANSPORT_KEPT_RELAY_H
#define TRANSPORT_KEPT_RELAY_H

#include "clusrun/transport/kept/frames.h"
#include "clusrun/transport/link.h"
#include "common/queue.h"

#include <sys/queue.h>

struct relay;

struct relay_events {
    void (*started)(void *owner);
    /*
     * The link's channel has ended and is closed. The owner either reports that with relay_end, or,
     * if it was never sent, opens the relay again on another link.
     */
    void (*ended)(void *owner, struct relay *relay, const struct channel_end *end);
};

/* The owner keeps its relays by the first three members, and reads the next two. */
struct relay {
    uint32_t id;
    LIST_ENTRY(relay) siblings;
    void *owner;
    struct channel *channel; /* NULL while it waits for a link, and once it has ended */
    bool has_ended;

    const struct relay_events *events;
    struct frame_stream *frames;
    char *command;
    bool pty;
    bool awaits_input;
    bool has_started;
    struct queue early_input; /* all that came before the start, for another link */
    bool input_has_ended;
    uint32_t writes;
    size_t window;
    size_t untaken; /* bytes of output that the call has not passed on */
    bool owes_ping;
};

/* `body` is the rest of OPEN_CHANNEL. NULL if it is malformed. */
struct relay *relay_new(struct frame_stream *frames, uint32_t id, struct wire body, size_t window,
                        const struct relay_events *events, void *owner);
void relay_open(struct relay *relay, struct link *link);
void relay_take(struct relay *relay, struct frame frame);
void relay_end(struct relay *relay, const struct channel_end *end);
void relay_free(struct relay *relay);

#endif
