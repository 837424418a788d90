#include "clusrun/transport/slurm/node.h"

#include "clusrun/transport/slurm/channel.h"
#include "common/alloc.h"
#include "common/timer.h"

#include <stdlib.h>

struct slurm_link {
    struct link base;
    struct slurm_node *node;
    struct slurm_link *next; /* among those that wait for the node to open */
    const struct link_events *events;
    void *owner;
    struct timer *timer;
};

struct slurm_node {
    uv_loop_t *loop;
    const char *name;
    struct agent_sender sender; /* zero until the node opens */
    char *failure;
    struct slurm_link *waiting;
    struct slurm_channel *channels;
    unsigned channel_count;
};

struct slurm_node *slurm_node_new(uv_loop_t *loop, const char *name)
{
    struct slurm_node *node = alloc_zeroed(1, sizeof *node);
    node->loop = loop;
    node->name = name;
    return node;
}

void slurm_node_free(struct slurm_node *node)
{
    free(node->failure);
    free(node);
}

const char *slurm_node_name(const struct slurm_node *node)
{
    return node->name;
}

bool slurm_node_has_failed(const struct slurm_node *node)
{
    return node->failure != NULL;
}

static void announce(void *self)
{
    const struct slurm_link *link = self;
    const char *failure = link->node->failure;
    if (failure)
        link->events->failed(link->owner,
                             &(struct link_failure){.state = STATE_UNREACHABLE, .cause = failure});
    else
        link->events->opened(link->owner);
}

static void wake_links(struct slurm_node *node)
{
    for (; node->waiting; node->waiting = node->waiting->next)
        timer_set(node->waiting->timer, 0, announce);
}

void slurm_node_open(struct slurm_node *node, struct agent_sender sender)
{
    node->sender = sender;
    wake_links(node);
}

void slurm_node_fail(struct slurm_node *node, const char *cause)
{
    if (node->failure)
        return;
    node->failure = alloc_text(cause);
    slurm_channels_break(node->channels, cause);
    wake_links(node);
}

void slurm_node_take_report(struct slurm_node *node, enum agent_report kind, unsigned channel,
                            const char *text)
{
    slurm_channels_take_report(node->channels, kind, channel, text);
}

static struct channel *open_channel(struct link *link, const struct channel_request *request,
                                    const struct channel_events *events, void *owner)
{
    struct slurm_node *node = ((struct slurm_link *)link)->node;
    struct channel_home home = {node->loop, link->type, &node->sender, &node->channels,
                                ++node->channel_count};
    struct channel *channel = slurm_channel_open(home, request, events, owner);
    if (node->failure)
        slurm_channels_break(node->channels, node->failure);
    return channel;
}

static void close_link(struct link *base)
{
    struct slurm_link *link = (struct slurm_link *)base;
    struct slurm_link **at = &link->node->waiting;
    while (*at && *at != link)
        at = &(*at)->next;
    if (*at)
        *at = link->next;
    timer_free_then(link->timer, free);
}

struct link *slurm_node_link(struct slurm_node *node, const struct link_events *events, void *owner)
{
    static const struct link_type type = {
        .name = "slurm",
        .open_channel = open_channel,
        .write = slurm_channel_write,
        .end_input = slurm_channel_end_input,
        .pause = slurm_channel_pause,
        .exit_follows_output = true,
        .close_channel = slurm_channel_close,
        .close = close_link,
    };
    struct slurm_link *link = alloc_zeroed(1, sizeof *link);
    *link = (struct slurm_link){{&type}, node,  node->waiting,
                                events,  owner, timer_new(node->loop, link)};
    node->waiting = link;
    if (node->failure || node->sender.send)
        wake_links(node);
    return &link->base;
}
