#include "clusrun/transport/slurm/node.h"

#include "clusrun/transport/slurm/channel.h"
#include "common/alloc.h"
#include "common/timer.h"

#include <stdlib.h>

struct slurm_link {
    struct link base;
    struct seat *seat;
    struct slurm_link *next; /* among those that wait for the seat */
    const struct link_events *events;
    void *owner;
    struct timer *timer;
};

struct seat {
    uv_loop_t *loop;
    const char *name;
    struct seat_route route; /* zero until it opens */
    char *failure;
    struct slurm_link *waiting;
    struct slurm_channel *channels;
    unsigned channel_count;
};

struct seat *seat_new(uv_loop_t *loop, const char *name)
{
    struct seat *seat = alloc_zeroed(1, sizeof *seat);
    seat->loop = loop;
    seat->name = name;
    return seat;
}

void seat_free(struct seat *seat)
{
    free(seat->failure);
    free(seat);
}

const char *seat_name(const struct seat *seat)
{
    return seat->name;
}

bool seat_has_failed(const struct seat *seat)
{
    return seat->failure != NULL;
}

static void announce(void *self)
{
    const struct slurm_link *link = self;
    const char *failure = link->seat->failure;
    if (failure)
        link->events->failed(link->owner,
                             &(struct link_failure){.state = STATE_UNREACHABLE, .cause = failure});
    else
        link->events->opened(link->owner);
}

static void wake_links(struct seat *seat)
{
    for (; seat->waiting; seat->waiting = seat->waiting->next)
        timer_set(seat->waiting->timer, 0, announce);
}

void seat_open(struct seat *seat, struct seat_route route)
{
    seat->route = route;
    wake_links(seat);
}

void seat_fail(struct seat *seat, const char *cause)
{
    if (seat->failure)
        return;
    seat->failure = alloc_text(cause);
    slurm_channels_break(seat->channels, cause);
    wake_links(seat);
}

void seat_hear(struct seat *seat, enum agent_report kind, unsigned channel, const char *text)
{
    slurm_channels_hear(seat->channels, kind, channel, text);
}

static struct channel *open_channel(struct link *link, const struct channel_request *request,
                                    const struct channel_events *events, void *owner)
{
    struct seat *seat = ((struct slurm_link *)link)->seat;
    struct slurm_place place = {seat->loop, link->type, &seat->route, &seat->channels,
                                ++seat->channel_count};
    struct channel *channel = slurm_channel_open(place, request, events, owner);
    if (seat->failure)
        slurm_channels_break(seat->channels, seat->failure);
    return channel;
}

static void close_link(struct link *base)
{
    struct slurm_link *link = (struct slurm_link *)base;
    struct slurm_link **at = &link->seat->waiting;
    while (*at && *at != link)
        at = &(*at)->next;
    if (*at)
        *at = link->next;
    timer_free_then(link->timer, free);
}

struct link *seat_link(struct seat *seat, const struct link_events *events, void *owner)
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
    *link = (struct slurm_link){{&type}, seat,  seat->waiting,
                                events,  owner, timer_new(seat->loop, link)};
    seat->waiting = link;
    if (seat->failure || seat->route.send)
        wake_links(seat);
    return &link->base;
}
