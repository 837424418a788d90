#include "clusrun/transport/openssh/mux_client.h"

#include "clusrun/ssh/program.h"
#include "clusrun/transport/openssh/arguments.h"
#include "clusrun/transport/openssh/control.h"
#include "clusrun/transport/pipes.h"
#include "common/alloc.h"
#include "common/timer.h"

#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

#define MASTER_GONE "the ssh master at ControlPath ended"
#define NO_STATUS "no exit status came; an ssh master at ControlPath does not report signals"
#define NO_ESCAPE_CHARACTER UINT32_MAX
#define PATH_LABEL "\ncontrolpath "

enum {
    QUERY_TIMEOUT_S = 5 /* a Match exec may hang */
};

struct mux_link {
    struct link base;
    const struct link_events *events;
    void *owner;
    uv_loop_t *loop;
    const struct ssh_host *host;
    struct control *control; /* keeps the master running; NULL once the master has ended */
    LIST_HEAD(, mux_channel) channels;
    uint32_t last_check;
    bool opened;
};

struct mux_channel {
    struct pipes_channel io;
    struct mux_link *link;
    const struct channel_events *events;
    void *owner;
    LIST_ENTRY(mux_channel) entry;
    struct timer *ending;
    struct control *control; /* NULL once it has ended */
    char *cause;
    uint32_t check; /* the number of the alive check that it waits for, or 0 */
    bool is_tunnel;
    bool refused;
    bool started;
    bool exited;
    bool output_ended;
    bool ended;
};

static void on_ending(void *self)
{
    const struct mux_channel *channel = self;
    struct channel_end end = {
        .sent = !channel->refused, .link_broken = !channel->link->control, .cause = channel->cause};
    channel->events->ended(channel->owner, &end);
}

static void end_soon(struct mux_channel *channel, const char *cause)
{
    if (!channel->ended) {
        channel->ended = true;
        channel->cause = alloc_text(cause);
        timer_set(channel->ending, 0, on_ending);
    }
}

/* The pipes also close when the master dies, so the output is whole only if it still answers. */
static void check_if_done(struct mux_channel *channel)
{
    struct mux_link *link = channel->link;
    bool is_done = channel->started
                       ? channel->output_ended && (channel->is_tunnel || !channel->control)
                       : !channel->control;
    if (!is_done || channel->check)
        return;
    if (link->control) {
        channel->check = ++link->last_check;
        control_request(link->control, MUX_C_ALIVE_CHECK, channel->check);
    } else {
        end_soon(channel, MASTER_GONE);
    }
}

static void on_session_packet(void *owner, struct wire packet)
{
    struct mux_channel *channel = owner;
    uint32_t type = wire_u32(&packet);
    (void)wire_u32(&packet);
    uint32_t status = wire_u32(&packet);
    if (packet.failed || channel->ended)
        return;
    if (type == MUX_S_SESSION_OPENED && !channel->started) {
        channel->started = true;
        pipes_start(channel->io.pipes);
        channel->events->started(channel->owner);
    } else if (type == MUX_S_EXIT_MESSAGE && channel->started && !channel->exited) {
        channel->exited = true;
        channel->events->exited(channel->owner, (int)status, NULL);
    } else if ((type == MUX_S_FAILURE || type == MUX_S_PERMISSION_DENIED) && !channel->started) {
        channel->refused = true;
        end_soon(channel, channel->is_tunnel
                              ? "the ssh master at ControlPath was refused a tunnel"
                              : "the ssh master at ControlPath was refused a session");
    }
}

static void on_session_ended(void *owner)
{
    struct mux_channel *channel = owner;
    control_close(channel->control);
    channel->control = NULL;
    check_if_done(channel);
}

static void on_data(void *owner, enum stream stream, const char *data, size_t size)
{
    struct mux_channel *channel = owner;
    channel->events->data(channel->owner, stream, data, size);
}

static void on_drained(void *owner)
{
    struct mux_channel *channel = owner;
    if (!channel->ended)
        channel->events->drained(channel->owner);
}

static void on_finished(void *owner)
{
    struct mux_channel *channel = owner;
    channel->output_ended = true;
    check_if_done(channel);
}

static void describe_session(struct buffer *packet, const struct channel_request *request,
                             const struct ssh_host *host)
{
    const struct strlist *environment = &host->environment;
    wire_add_u32(packet, request->pty);
    wire_add_u32(packet, false); /* X11 forwarding */
    wire_add_u32(packet, host->forwards_agent);
    wire_add_u32(packet, false); /* a subsystem */
    wire_add_u32(packet, NO_ESCAPE_CHARACTER);
    wire_add_text(packet, "dumb");
    wire_add_text(packet, request->command);
    for (size_t i = 0; i < environment->count; i++)
        wire_add_text(packet, environment->items[i]);
}

static void send_request(const struct mux_channel *channel, const struct channel_request *request)
{
    struct buffer packet = {0};
    wire_add_u32(&packet, request->command ? MUX_C_NEW_SESSION : MUX_C_NEW_STDIO_FWD);
    wire_add_u32(&packet, 0);
    wire_add_text(&packet, "");
    if (request->command) {
        describe_session(&packet, request, channel->link->host);
    } else {
        wire_add_text(&packet, request->host);
        wire_add_u32(&packet, request->port);
    }
    control_send(channel->control, &packet, NULL, 0);
    buffer_free(&packet);
}

static bool request_session(struct mux_channel *channel, const struct channel_request *request,
                            struct error *err)
{
    static const struct control_events events = {on_session_packet, NULL, on_session_ended};
    const struct mux_link *link = channel->link;
    int fds[3];
    if (!link->control)
        return error_set(err, MASTER_GONE);
    channel->control = control_connect(link->loop, link->host->control_path, &events, channel, err);
    if (!channel->control ||
        !(request->pty ? pipes_open_with_modes : pipes_open)(channel->io.pipes, fds, err))
        return false;
    send_request(channel, request);
    bool passed = control_pass(channel->control, fds, request->command ? 3 : 2, err);
    pipes_close_ends(fds);
    return passed;
}

static struct channel *open_channel(struct link *base, const struct channel_request *request,
                                    const struct channel_events *events, void *owner)
{
    static const struct pipes_events pipes_events = {on_data, on_drained, on_finished};
    struct mux_link *link = (struct mux_link *)base;
    struct mux_channel *channel = alloc_zeroed(1, sizeof *channel);
    *channel = (struct mux_channel){.io.base.type = base->type,
                                    .link = link,
                                    .events = events,
                                    .owner = owner,
                                    .io.pipes = pipes_new(link->loop, &pipes_events, channel),
                                    .is_tunnel = !request->command};
    LIST_INSERT_HEAD(&link->channels, channel, entry);
    channel->ending = timer_new(link->loop, channel);
    struct error err;
    if (!request_session(channel, request, &err)) {
        control_close(channel->control);
        channel->control = NULL;
        channel->refused = true;
        end_soon(channel, err.text);
    }
    return &channel->io.base;
}

static void free_channel(void *self)
{
    struct mux_channel *channel = self;
    free(channel->cause);
    free(channel);
}

static void close_channel(struct channel *base)
{
    struct mux_channel *channel = (struct mux_channel *)base;
    LIST_REMOVE(channel, entry);
    control_close(channel->control);
    pipes_close(channel->io.pipes);
    timer_free_then(channel->ending, free_channel);
}

static void close_link(struct link *link)
{
    control_close(((struct mux_link *)link)->control);
    free(link);
}

static void on_link_packet(void *owner, struct wire packet)
{
    struct mux_link *link = owner;
    if (wire_u32(&packet) != MUX_S_ALIVE)
        return;
    uint32_t check = wire_u32(&packet);
    if (!link->opened) {
        link->opened = true;
        link->events->opened(link->owner);
        return;
    }
    for (struct mux_channel *next = LIST_FIRST(&link->channels); next;
         next = LIST_NEXT(next, entry))
        if (check && next->check == check)
            end_soon(next, next->exited || (next->is_tunnel && next->started) ? NULL : NO_STATUS);
}

static void on_link_ended(void *owner)
{
    static const struct link_failure failure = {STATE_UNREACHABLE, REMEDY_RETRY, MASTER_GONE};
    struct mux_link *link = owner;
    control_close(link->control);
    link->control = NULL;
    if (!link->opened) {
        link->events->failed(link->owner, &failure);
        return;
    }
    for (struct mux_channel *next = LIST_FIRST(&link->channels); next;
         next = LIST_NEXT(next, entry))
        if (next->check)
            end_soon(next, MASTER_GONE);
}

struct link *mux_client_open(const struct login *login)
{
    static const struct link_type type = {
        .name = "openssh",
        .open_channel = open_channel,
        .write = pipes_channel_write,
        .end_input = pipes_channel_end_input,
        .pause = pipes_channel_pause,
        .close_channel = close_channel,
        .close = close_link,
    };
    static const struct control_events events = {on_link_packet, NULL, on_link_ended};
    if (login->host->master_use != MASTER_AT_PATH)
        return NULL;
    struct mux_link *link = alloc_zeroed(1, sizeof *link);
    *link = (struct mux_link){.base.type = &type,
                              .events = login->events,
                              .owner = login->owner,
                              .loop = login->loop,
                              .host = login->host};
    struct error ignored;
    link->control = control_connect(link->loop, link->host->control_path, &events, link, &ignored);
    if (!link->control) {
        free(link);
        return NULL;
    }
    control_request(link->control, MUX_C_ALIVE_CHECK, 0);
    return &link->base;
}

char *mux_client_find_path(const struct login *login)
{
    struct strlist arguments = {0};
    struct buffer output = {0};
    struct program ssh = {.surroundings = login->host->surroundings};
    struct error unused;
    strlist_split(&arguments, "ssh -G -T", " ");
    bool ok = destination_arguments(login, &arguments, &unused) &&
              program_start(&ssh, (const char *const *)arguments.items, NULL, &unused) &&
              program_finish_within(&ssh, QUERY_TIMEOUT_S, &output);

    const char *line = ok ? strstr(buffer_text(&output), PATH_LABEL) : NULL;
    const char *start = line ? line + strlen(PATH_LABEL) : NULL;
    const char *end = start ? strchr(start, '\n') : NULL;
    char *path = end ? alloc_bytes(start, (size_t)(end - start)) : NULL;
    buffer_free(&output);
    strlist_free(&arguments);
    return path;
}
