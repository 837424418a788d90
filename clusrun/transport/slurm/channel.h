/* A command under an agent: turns the calls of link.h into orders, and reports into its events. */
#ifndef TRANSPORT_SLURM_CHANNEL_H
#define TRANSPORT_SLURM_CHANNEL_H

#include "clusrun/transport/slurm/node.h"

struct slurm_channel;

/* The node that a channel belongs to. `sender` must last until it is broken or closed. */
struct channel_home {
    uv_loop_t *loop;
    const struct link_type *type;
    const struct agent_sender *sender;
    struct slurm_channel **list; /* the channel is on it until it is closed */
    unsigned number;
};

struct channel *slurm_channel_open(struct channel_home home, const struct channel_request *request,
                                   const struct channel_events *events, void *owner);
void slurm_channel_write(struct channel *base, const char *data, size_t size);
void slurm_channel_end_input(struct channel *base);
void slurm_channel_pause(struct channel *base, bool paused);
void slurm_channel_close(struct channel *base);

void slurm_channels_take_report(struct slurm_channel *list, enum agent_report kind, unsigned number,
                                const char *text);
void slurm_channels_break(struct slurm_channel *list, const char *cause);

#endif
