/*
 * The local transport: every node is this machine, and a command is a child of $SHELL -c. As under
 * sshd, it leads a session of its own, and starts in the home directory.
 */
#include "clusrun/transport/local.h"

#include "clusrun/model/command.h"
#include "clusrun/transport/child.h"
#include "clusrun/transport/pipes.h"
#include "clusrun/transport/type.h"
#include "common/alloc.h"
#include "common/signal_name.h"
#include "common/text.h"
#include "common/timer.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

struct local_link {
    struct link base;
    const struct link_events *events;
    void *owner;
    uv_loop_t *loop;
    struct timer *opening;
    const char *directory; /* of a link from local_link_open, else NULL */
};

struct local_channel {
    struct pipes_channel io;
    const struct channel_events *events;
    void *owner;
    struct timer *starting;
    struct child *child;
    char *failure; /* why there is no child */
    bool announced;
    bool exited;
    bool output_ended;
    bool closed;
};

static void announce(void *self)
{
    struct local_channel *channel = self;
    if (channel->announced)
        return;
    channel->announced = true;
    timer_clear(channel->starting);
    if (channel->child) {
        pipes_start(channel->io.pipes);
        channel->events->started(channel->owner);
    } else {
        channel->events->ended(channel->owner, &(struct channel_end){.cause = channel->failure});
    }
}

static void end_if_done(struct local_channel *channel)
{
    if (channel->exited && channel->output_ended && !channel->closed)
        channel->events->ended(channel->owner, &(struct channel_end){.sent = true});
}

static void on_exited(void *owner, int status, int signal)
{
    struct local_channel *channel = owner;
    char digits[SIGNAL_DIGITS_SIZE];
    announce(channel);
    channel->exited = true;
    if (!channel->closed)
        channel->events->exited(channel->owner, status,
                                signal ? signal_name(signal, digits) : NULL);
    end_if_done(channel);
}

static void on_data(void *owner, enum stream stream, const char *data, size_t size)
{
    struct local_channel *channel = owner;
    channel->events->data(channel->owner, stream, data, size);
}

static void on_drained(void *owner)
{
    struct local_channel *channel = owner;
    if (!channel->exited || !channel->output_ended)
        channel->events->drained(channel->owner);
}

static void on_finished(void *owner)
{
    struct local_channel *channel = owner;
    channel->output_ended = true;
    end_if_done(channel);
}

static bool start_command(struct local_channel *channel, const struct local_link *link,
                          const struct channel_request *request, struct error *err)
{
    if (!request->command)
        return error_set(err, "the local transport has no tunnels");
    const char *shell = link->directory ? "/bin/sh" : text_from_environment("SHELL", "/bin/sh");
    const char *home = getenv("HOME");
    home = home && access(home, X_OK) == 0 ? home : "/";
    struct strlist environment = {0};
    struct spawn_request launch = {
        .kind = SPAWN_ISOLATED,
        .arguments = (const char *const[]){shell, "-c", request->command, NULL},
        .environment = &environment,
        .directory = link->directory ? link->directory : home,
        .withheld = ATTRIBUTE_PREFIX, /* ours would be another node's */
        .has_terminal = request->pty,
    };
    if (!(request->pty ? pipes_open_terminal : pipes_open)(channel->io.pipes, launch.fds, err))
        return false;
    strlist_adopt(&environment, alloc_format("SHELL=%s", shell));
    channel->child = child_start(link->loop, &launch, on_exited, channel, err);
    pipes_close_ends(launch.fds);
    strlist_free(&environment);
    return channel->child != NULL;
}

static struct channel *open_channel(struct link *link, const struct channel_request *request,
                                    const struct channel_events *events, void *owner)
{
    static const struct pipes_events pipes_events = {on_data, on_drained, on_finished};
    uv_loop_t *loop = ((struct local_link *)link)->loop;
    struct local_channel *channel = alloc_zeroed(1, sizeof *channel);
    channel->io.base.type = link->type;
    channel->events = events;
    channel->owner = owner;
    channel->io.pipes = pipes_new(loop, &pipes_events, channel);
    channel->starting = timer_new(loop, channel);
    timer_set(channel->starting, 0, announce);
    struct error err;
    if (!start_command(channel, (struct local_link *)link, request, &err))
        channel->failure = alloc_text(err.text);
    return &channel->io.base;
}

static void free_channel(void *self)
{
    struct local_channel *channel = self;
    free(channel->failure);
    free(channel);
}

static void close_channel(struct channel *base)
{
    struct local_channel *channel = (struct local_channel *)base;
    channel->closed = true;
    child_release(channel->child);
    pipes_close(channel->io.pipes);
    timer_free_then(channel->starting, free_channel);
}

static void close_link(struct link *link)
{
    timer_free_then(((struct local_link *)link)->opening, free);
}

static void on_opening(void *self)
{
    const struct local_link *link = self;
    link->events->opened(link->owner);
}

struct link *local_link_open(uv_loop_t *loop, const char *directory)
{
    static const struct link_type type = {
        .name = "local",
        .exit_follows_output = true,
        .open_channel = open_channel,
        .write = pipes_channel_write,
        .end_input = pipes_channel_end_input,
        .pause = pipes_channel_pause,
        .close_channel = close_channel,
        .close = close_link,
    };
    struct local_link *link = alloc_zeroed(1, sizeof *link);
    *link = (struct local_link){
        .base.type = &type, .loop = loop, .opening = timer_new(loop, link), .directory = directory};
    return &link->base;
}

static struct connection *open_connection(struct dialer *dialer, const struct node *node,
                                          const struct link_events *events, void *owner)
{
    (void)node;
    struct local_link *link = (struct local_link *)local_link_open(dialer->loop, NULL);
    link->events = events;
    link->owner = owner;
    timer_set(link->opening, 0, on_opening);
    return connection_of_link(&link->base);
}

static char *describe(const struct transport *transport, const struct node *node, struct error *err)
{
    (void)transport, (void)node, (void)err;
    return alloc_text("this machine (local)");
}

const struct transport_type local_transport = {
    .name = "local",
    .descriptors = LOCAL_DESCRIPTORS,
    .traits = {.is_local = true},
    .describe = describe,
    .open = open_connection,
};
