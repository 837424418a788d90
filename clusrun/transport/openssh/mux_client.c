#include "clusrun/transport/openssh/mux_client.h"

#include "clusrun/transport/openssh/control.h"
#include "clusrun/transport/pipes.h"
#include "common/alloc.h"

#include <stdlib.h>
#include <sys/queue.h>

#define MASTER_GONE "the ssh master at ControlPath ended"
#define NO_STATUS "no exit status came; an ssh master at ControlPath does not report signals"
#define NO_ESCAPE_CHARACTER UINT32_MAX

struct passenger_link {
    struct link base;
    const struct link_events *events;
    void *owner;
    uv_loop_t *loop;
    const struct ssh_host *host;
    struct control *control; /* keeps the master from leaving, and shows if it dies; then NULL */
    LIST_HEAD(, passenger) passengers;
    uint32_t last_check;
    bool opened;
};

struct passenger {
    struct channel base;
    struct passenger_link *link;
    const struct channel_events *events;
    void *owner;
    LIST_ENTRY(passenger) entry;
    uv_idle_t ending;
    struct control *control; /* NULL once it has ended */
    struct pipes *pipes;
    char *cause;
    uint32_t check; /* the number of the alive check that it waits for, or 0 */
    bool is_tunnel;
    bool refused;
    bool started;
    bool exited;
    bool output_ended;
    bool ended;
};

static void on_ending(uv_idle_t *idle)
{
    struct passenger *passenger = idle->data;
    MUST(uv_idle_stop(idle));
    struct channel_end end = {.sent = !passenger->refused,
                              .link_broken = !passenger->link->control,
                              .cause = passenger->cause};
    passenger->events->ended(passenger->owner, &end);
}

static void end_soon(struct passenger *passenger, const char *cause)
{
    if (!passenger->ended) {
        passenger->ended = true;
        passenger->cause = alloc_text(cause);
        MUST(uv_idle_start(&passenger->ending, on_ending));
    }
}

/* The pipes also close when the master dies, so the output is whole only if it still answers. */
static void check_if_done(struct passenger *passenger)
{
    struct passenger_link *link = passenger->link;
    bool is_done = passenger->started
                       ? passenger->output_ended && (passenger->is_tunnel || !passenger->control)
                       : !passenger->control;
    if (!is_done || passenger->check)
        return;
    if (link->control) {
        passenger->check = ++link->last_check;
        control_request(link->control, MUX_C_ALIVE_CHECK, passenger->check);
    } else {
        end_soon(passenger, MASTER_GONE);
    }
}

static void on_session_packet(void *owner, struct wire packet)
{
    struct passenger *passenger = owner;
    uint32_t type = wire_u32(&packet);
    (void)wire_u32(&packet);
    uint32_t status = wire_u32(&packet);
    if (packet.failed || passenger->ended)
        return;
    if (type == MUX_S_SESSION_OPENED && !passenger->started) {
        passenger->started = true;
        pipes_start(passenger->pipes);
        passenger->events->started(passenger->owner);
    } else if (type == MUX_S_EXIT_MESSAGE && passenger->started && !passenger->exited) {
        passenger->exited = true;
        passenger->events->exited(passenger->owner, (int)status, NULL);
    } else if ((type == MUX_S_FAILURE || type == MUX_S_PERMISSION_DENIED) && !passenger->started) {
        passenger->refused = true;
        end_soon(passenger, passenger->is_tunnel
                                ? "the ssh master at ControlPath was refused a tunnel"
                                : "the ssh master at ControlPath was refused a session");
    }
}

static void on_session_ended(void *owner)
{
    struct passenger *passenger = owner;
    control_close(passenger->control);
    passenger->control = NULL;
    check_if_done(passenger);
}

static void on_data(void *owner, enum stream stream, const char *data, size_t size)
{
    struct passenger *passenger = owner;
    passenger->events->data(passenger->owner, stream, data, size);
}

static void on_drained(void *owner)
{
    struct passenger *passenger = owner;
    if (!passenger->ended)
        passenger->events->drained(passenger->owner);
}

static void on_finished(void *owner)
{
    struct passenger *passenger = owner;
    passenger->output_ended = true;
    check_if_done(passenger);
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

static void send_request(const struct passenger *passenger, const struct channel_request *request)
{
    struct buffer packet = {0};
    wire_add_u32(&packet, request->command ? MUX_C_NEW_SESSION : MUX_C_NEW_STDIO_FWD);
    wire_add_u32(&packet, 0);
    wire_add_text(&packet, "");
    if (request->command) {
        describe_session(&packet, request, passenger->link->host);
    } else {
        wire_add_text(&packet, request->host);
        wire_add_u32(&packet, request->port);
    }
    control_send(passenger->control, &packet, NULL, 0);
    buffer_free(&packet);
}

static bool board(struct passenger *passenger, const struct channel_request *request,
                  struct error *err)
{
    static const struct control_events events = {on_session_packet, NULL, on_session_ended};
    const struct passenger_link *link = passenger->link;
    int fds[3];
    if (!link->control)
        return error_set(err, MASTER_GONE);
    passenger->control =
        control_connect(link->loop, link->host->control_path, &events, passenger, err);
    if (!passenger->control ||
        !(request->pty ? pipes_open_with_modes : pipes_open)(passenger->pipes, fds, err))
        return false;
    send_request(passenger, request);
    bool passed = control_pass(passenger->control, fds, request->command ? 3 : 2, err);
    pipes_close_ends(fds);
    return passed;
}

static struct channel *open_channel(struct link *base, const struct channel_request *request,
                                    const struct channel_events *events, void *owner)
{
    static const struct pipes_events pipes_events = {on_data, on_drained, on_finished};
    struct passenger_link *link = (struct passenger_link *)base;
    struct passenger *passenger = alloc_zeroed(1, sizeof *passenger);
    *passenger = (struct passenger){.base.type = base->type,
                                    .link = link,
                                    .events = events,
                                    .owner = owner,
                                    .pipes = pipes_new(link->loop, &pipes_events, passenger),
                                    .is_tunnel = !request->command};
    LIST_INSERT_HEAD(&link->passengers, passenger, entry);
    MUST(uv_idle_init(link->loop, &passenger->ending));
    passenger->ending.data = passenger;
    struct error err;
    if (!board(passenger, request, &err)) {
        control_close(passenger->control);
        passenger->control = NULL;
        passenger->refused = true;
        end_soon(passenger, err.text);
    }
    return &passenger->base;
}

static void write_input(struct channel *channel, const char *data, size_t size)
{
    pipes_write(((struct passenger *)channel)->pipes, data, size);
}

static void end_input(struct channel *channel)
{
    pipes_end_input(((struct passenger *)channel)->pipes);
}

static void pause_output(struct channel *channel, bool paused)
{
    pipes_pause(((struct passenger *)channel)->pipes, paused);
}

static void free_passenger(uv_handle_t *handle)
{
    struct passenger *passenger = handle->data;
    free(passenger->cause);
    free(passenger);
}

static void close_channel(struct channel *channel)
{
    struct passenger *passenger = (struct passenger *)channel;
    LIST_REMOVE(passenger, entry);
    control_close(passenger->control);
    pipes_close(passenger->pipes);
    uv_close((uv_handle_t *)&passenger->ending, free_passenger);
}

static void close_link(struct link *link)
{
    control_close(((struct passenger_link *)link)->control);
    free(link);
}

static void on_link_packet(void *owner, struct wire packet)
{
    struct passenger_link *link = owner;
    if (wire_u32(&packet) != MUX_S_ALIVE)
        return;
    uint32_t check = wire_u32(&packet);
    if (!link->opened) {
        link->opened = true;
        link->events->opened(link->owner);
        return;
    }
    for (struct passenger *next = LIST_FIRST(&link->passengers); next;
         next = LIST_NEXT(next, entry))
        if (check && next->check == check)
            end_soon(next, next->exited || (next->is_tunnel && next->started) ? NULL : NO_STATUS);
}

static void on_link_ended(void *owner)
{
    static const struct link_failure failure = {STATE_UNREACHABLE, REMEDY_RETRY, MASTER_GONE};
    struct passenger_link *link = owner;
    control_close(link->control);
    link->control = NULL;
    if (!link->opened) {
        link->events->failed(link->owner, &failure);
        return;
    }
    for (struct passenger *next = LIST_FIRST(&link->passengers); next;
         next = LIST_NEXT(next, entry))
        if (next->check)
            end_soon(next, MASTER_GONE);
}

struct link *passenger_open(const struct login *login)
{
    static const struct link_type type = {
        .name = "openssh",
        .open_channel = open_channel,
        .write = write_input,
        .end_input = end_input,
        .pause = pause_output,
        .close_channel = close_channel,
        .close = close_link,
    };
    static const struct control_events events = {on_link_packet, NULL, on_link_ended};
    if (login->host->master_use != MASTER_AT_PATH)
        return NULL;
    struct passenger_link *link = alloc_zeroed(1, sizeof *link);
    *link = (struct passenger_link){.base.type = &type,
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
