/*
 * The openssh transport. ssh logs in and becomes a master, whose control socket we switch to proxy
 * mode (OpenSSH 7.4 and later). From there on we speak SSH's channel messages ourselves, so an exit
 * status, a signal and a lost connection are told apart just as in the native transport.
 */
#include "clusrun/transport/ssh/login.h"

#include "clusrun/transport/openssh/channels.h"
#include "clusrun/transport/openssh/control.h"
#include "clusrun/transport/openssh/master.h"
#include "common/alloc.h"
#include "common/timer.h"

#include <stdlib.h>

enum {
    BACKLOG_LIMIT = 16 * 1024, /* small, since data that must wait there is copied */
    EXIT_WAIT_MS = 500         /* for ssh to exit and say why, once its socket has closed */
};

struct openssh_link {
    struct link base;
    const struct link_events *events;
    void *owner;
    const struct login_trace *trace;
    struct master *master;
    struct control *control; /* NULL before the login, and once it has ended */
    struct channels *channels;
    uv_idle_t work;
    struct timer *timer;
    char *cause;   /* why ssh is gone, or never came */
    bool was_lost; /* ssh had logged in */
    bool opened;
    bool closed;
};

static void close_ssh(struct openssh_link *link)
{
    control_close(link->control);
    master_close(link->master);
    link->control = NULL;
    link->master = NULL;
    timer_clear(link->timer);
}

static void on_failed(void *owner, const struct link_failure *failure)
{
    struct openssh_link *link = owner;
    close_ssh(link);
    link->events->failed(link->owner, failure);
}

static void break_link(struct openssh_link *link, const char *cause)
{
    if (link->opened) {
        close_ssh(link);
        channels_break(link->channels, cause);
    } else {
        enum remedy remedy = link->was_lost ? REMEDY_RETRY : REMEDY_NONE;
        on_failed(link, &(struct link_failure){STATE_UNREACHABLE, remedy, cause});
    }
}

static void on_timer(void *self)
{
    struct openssh_link *link = self;
    break_link(link, link->cause ? link->cause : "ssh closed its control socket");
}

/* The link breaks once ssh has exited and all that it sent has been read, in either order. */
static void on_lost(void *owner, const char *cause)
{
    struct openssh_link *link = owner;
    alloc_replace(&link->cause, alloc_text(cause));
    link->was_lost = true;
    if (!link->control)
        break_link(link, link->cause);
}

static void on_control_ended(void *owner)
{
    struct openssh_link *link = owner;
    control_close(link->control);
    link->control = NULL;
    timer_set(link->timer, link->cause ? 0 : EXIT_WAIT_MS, on_timer);
}

static void on_packet(void *owner, struct wire packet)
{
    struct openssh_link *link = owner;
    if (link->opened) {
        if (!channels_receive(link->channels, packet))
            break_link(link, "the server broke the SSH protocol");
    } else if (wire_u32(&packet) == MUX_S_PROXY) {
        link->opened = true;
        if (link->trace->server_is_dropbear)
            channels_run_singly(link->channels);
        link->events->opened(link->owner);
    } else {
        break_link(link, "this ssh is too old; OpenSSH 7.4 or later is needed");
    }
}

static void on_control_drained(void *owner)
{
    channels_work(((struct openssh_link *)owner)->channels);
}

static bool on_listening(void *owner, const char *socket_path, struct error *err)
{
    static const struct control_events events = {on_packet, on_control_drained, on_control_ended};
    struct openssh_link *link = owner;
    link->control = control_connect(link->work.loop, socket_path, &events, link, err);
    if (link->control)
        control_request(link->control, MUX_C_PROXY, 0);
    return link->control != NULL;
}

static void send_message(void *owner, const struct buffer *head, const void *data, size_t size)
{
    struct openssh_link *link = owner;
    if (link->control)
        control_send(link->control, head, data, size);
}

static bool has_room(void *owner)
{
    const struct openssh_link *link = owner;
    return link->control && control_backlog(link->control) < BACKLOG_LIMIT;
}

static void on_work(uv_idle_t *idle)
{
    MUST(uv_idle_stop(idle));
    channels_work(((struct openssh_link *)idle->data)->channels);
}

static void wake(void *owner)
{
    struct openssh_link *link = owner;
    if (!link->closed)
        MUST(uv_idle_start(&link->work, on_work));
}

static struct channel *open_channel(struct link *link, const struct channel_request *request,
                                    const struct channel_events *events, void *owner)
{
    return channels_open(((struct openssh_link *)link)->channels, link->type, request, events,
                         owner);
}

static void free_link(uv_handle_t *handle)
{
    struct openssh_link *link = handle->data;
    channels_free(link->channels);
    free(link->cause);
    free(link);
}

static void close_link(struct link *base)
{
    struct openssh_link *link = (struct openssh_link *)base;
    link->closed = true;
    close_ssh(link);
    timer_free(link->timer);
    uv_close((uv_handle_t *)&link->work, free_link);
}

static bool is_broken(const struct link *base)
{
    const struct openssh_link *link = (const struct openssh_link *)base;
    return !link->control || link->cause;
}

static void give_up(struct link *base, const char *cause)
{
    struct openssh_link *link = (struct openssh_link *)base;
    if (is_broken(base))
        return;
    link->cause = alloc_text(cause);
    timer_set(link->timer, 0, on_timer);
}

struct link *openssh_open(const struct login *login)
{
    static const struct link_type type = {
        .name = "openssh",
        .open_channel = open_channel,
        .write = channels_write,
        .end_input = channels_end_input,
        .pause = channels_pause,
        .ping = channels_ping,
        .close_channel = channels_close,
        .close = close_link,
        .is_broken = is_broken,
        .give_up = give_up,
    };
    static const struct channels_io io = {send_message, has_room, wake};
    static const struct master_events master_events = {on_listening, on_failed, on_lost};

    struct openssh_link *link = alloc_zeroed(1, sizeof *link);
    link->base.type = &type;
    link->events = login->events;
    link->owner = login->owner;
    link->trace = login->trace;
    link->channels = channels_new(&io, link, login->window, &login->host->environment);
    if (login->host->forwards_agent)
        channels_forward_agent(link->channels);
    MUST(uv_idle_init(login->loop, &link->work));
    link->timer = timer_new(login->loop, link);
    link->work.data = link;

    struct error err;
    link->master = master_start(login, &master_events, link, &err);
    if (!link->master) {
        link->cause = alloc_text(err.text);
        timer_set(link->timer, 0, on_timer);
    }
    return &link->base;
}
