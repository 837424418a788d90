/*
 * Our ends of a command's stdin, stdout and stderr, with the flow control of link.h and under its
 * rules for events. SIGPIPE must be ignored or blocked.
 */
#ifndef TRANSPORT_PIPES_H
#define TRANSPORT_PIPES_H

#include "clusrun/transport/link.h"
#include "common/error.h"

#include <uv.h>

struct pipes;

struct pipes_events {
    void (*data)(void *owner, enum stream stream, const char *data, size_t size);
    void (*drained)(void *owner);
    void (*finished)(void *owner); /* both outputs have ended */
};

/* Nothing moves before pipes_start, though input may be queued. */
struct pipes *pipes_new(uv_loop_t *loop, const struct pipes_events *events, void *owner);

/*
 * Each gives the command's ends in `theirs`, to close with pipes_close_ends. On failure they are
 * -1.
 */
bool pipes_open(struct pipes *pipes, int theirs[3], struct error *err);
bool pipes_open_terminal(struct pipes *pipes, int theirs[3], struct error *err);
/* As pipes_open, but stdin is a terminal, whose modes ssh copies to the one on the node. */
bool pipes_open_with_modes(struct pipes *pipes, int theirs[3], struct error *err);
void pipes_close_ends(const int theirs[3]);

void pipes_start(struct pipes *pipes);
void pipes_write(struct pipes *pipes, const char *data, size_t size);
void pipes_end_input(struct pipes *pipes);
void pipes_close(struct pipes *pipes);

/* A transport whose channels are pipes puts this first in them, and these in its link_type. */
struct pipes_channel {
    struct channel base;
    struct pipes *pipes;
};

void pipes_channel_write(struct channel *channel, const char *data, size_t size);
void pipes_channel_end_input(struct channel *channel);
void pipes_channel_pause(struct channel *channel, bool paused);

#endif
