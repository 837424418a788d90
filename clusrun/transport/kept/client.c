#include "clusrun/transport/kept/client.h"

#include "clusrun/transport/kept/channel.h"
#include "clusrun/transport/kept/session.h"
#include "common/alloc.h"
#include "common/notice.h"
#include "common/timer.h"

#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

struct kept_connection {
    struct connection base;
    struct link link;
    uint32_t id;
    TAILQ_ENTRY(kept_connection) siblings;
    struct keeper_client *client;
    const struct node *node;
    struct frame_stream *frames; /* while the keeper knows of it */
    bool is_answered;
    struct connection *own; /* the call's own login, in place of the keeper's */
    struct timer *timer;
    const struct link_events *events;
    void *owner;
};

struct keeper_client {
    struct dialer *dialer;
    size_t fanout;
    struct keeper_session *session;
    struct frame_stream *frames; /* once that is ready */
    bool has_given_up;           /* no keeper could be reached */
    bool has_told;
    uint32_t last_id;
    TAILQ_HEAD(, kept_connection) connections;
    void *ids;
    struct kept_channels *channels;
};

static void copy_own_route(struct kept_connection *connection)
{
    const struct connection *own = connection->own;
    connection->base.link = own->link;
    connection->base.transport = own->transport;
    connection->base.fallback_is_news = own->fallback_is_news;
    alloc_replace(&connection->base.fallback, alloc_text(own->fallback));
    alloc_replace(&connection->base.warning, alloc_text(own->warning));
}

static void on_own_opened(void *self)
{
    struct kept_connection *connection = self;
    copy_own_route(connection);
    connection->events->opened(connection->owner);
}

static void on_own_failed(void *self, const struct link_failure *failure)
{
    struct kept_connection *connection = self;
    copy_own_route(connection);
    connection->events->failed(connection->owner, failure);
}

/* `why` is NULL where the login is about to fail, and will then tell more. */
static void log_in_without_keeper(struct kept_connection *connection, const char *why)
{
    static const struct link_events events = {on_own_opened, on_own_failed};
    struct keeper_client *client = connection->client;
    const struct transport *transport = client->dialer->transport;
    if (why && !client->has_told && transport->access->tells_unkept)
        notice("not every connection is kept: %s", why);
    client->has_told |= why != NULL;
    connection->is_answered = true;
    connection->own = transport->type->open(client->dialer, connection->node, &events, connection);
}

static struct channel *open_channel(struct link *link, const struct channel_request *request,
                                    const struct channel_events *events, void *owner)
{
    const struct kept_connection *connection =
        (const void *)((const char *)link - offsetof(struct kept_connection, link));
    struct keeper_client *client = connection->client;
    return kept_channel_open(client->channels, link->type, connection->frames, ++client->last_id,
                             connection->id, request, events, owner);
}

#define KEPT_FUNCTIONS                                                                             \
    .name = "kept", .open_channel = open_channel, .write = kept_channel_write,                     \
    .end_input = kept_channel_end_input, .pause = kept_channel_pause,                              \
    .close_channel = kept_channel_close

static void read_route(struct connection *base, struct wire *body, struct strlist *texts)
{
    const char *transport = protocol_text(body, texts);
    base->transport = transport && strcmp(transport, "openssh") == 0 ? "openssh" : "native";
    base->fallback = alloc_text(protocol_text(body, texts));
    base->fallback_is_news = wire_u32(body);
    base->warning = alloc_text(protocol_text(body, texts));
}

static void take_answer(struct kept_connection *connection, struct frame frame)
{
    static const struct link_type without_ping = {KEPT_FUNCTIONS};
    static const struct link_type with_ping = {KEPT_FUNCTIONS, .ping = kept_channel_ping};
    struct strlist texts = {0};
    connection->is_answered = true;
    if (frame.type != MESSAGE_DECLINED)
        read_route(&connection->base, &frame.body, &texts);
    if (frame.type == MESSAGE_OPENED) {
        connection->link.type = wire_u32(&frame.body) ? &with_ping : &without_ping;
        connection->base.link = &connection->link;
        connection->events->opened(connection->owner);
    } else if (frame.type == MESSAGE_FAILED) {
        struct link_failure failure = {.state = (enum state)wire_u32(&frame.body)};
        failure.cause = protocol_text(&frame.body, &texts);
        connection->events->failed(connection->owner, &failure);
    } else {
        log_in_without_keeper(connection, protocol_text(&frame.body, &texts));
    }
    strlist_free(&texts);
}

static void on_frame(void *self, struct frame frame)
{
    struct keeper_client *client = self;
    struct kept_connection *connection =
        ids_find(&client->ids, frame.id, offsetof(struct kept_connection, id));
    if (!connection)
        kept_channels_take(client->channels, frame);
    else if (!connection->is_answered)
        take_answer(connection, frame);
}

static void ask_keeper(struct kept_connection *connection)
{
    struct buffer body = {0};
    protocol_add_node(&body, connection->node);
    connection->frames = connection->client->frames;
    frames_send_built(connection->frames, MESSAGE_OPEN, connection->id, &body);
}

static void on_ready(void *self, struct frame_stream *frames)
{
    struct keeper_client *client = self;
    client->frames = frames;
    for (struct kept_connection *at = TAILQ_FIRST(&client->connections); at;
         at = TAILQ_NEXT(at, siblings))
        if (!at->is_answered)
            ask_keeper(at);
}

/* After a keeper that did serve this call, later connections start another. */
static void on_session_ended(void *self, const char *cause)
{
    struct keeper_client *client = self;
    client->has_given_up = !client->frames;
    keeper_session_close(client->session);
    client->session = NULL;
    client->frames = NULL;
    kept_channels_break(client->channels, cause);
    for (struct kept_connection *at = TAILQ_FIRST(&client->connections); at;
         at = TAILQ_NEXT(at, siblings)) {
        at->frames = NULL;
        if (!at->is_answered)
            log_in_without_keeper(at, cause);
    }
}

static void release(void *self)
{
    struct kept_connection *connection = self;
    free(connection->base.fallback);
    free(connection->base.warning);
    free(connection);
}

static void close_connection(struct connection *base)
{
    struct kept_connection *connection = (struct kept_connection *)base;
    if (connection->frames)
        frames_send(connection->frames, MESSAGE_CLOSE, connection->id, NULL, 0);
    connection_close(connection->own);
    TAILQ_REMOVE(&connection->client->connections, connection, siblings);
    ids_remove(&connection->client->ids, &connection->id);
    timer_free_then(connection->timer, release);
}

struct connection *keeper_client_open(struct keeper_client *client, const struct node *node,
                                      const struct link_events *events, void *owner)
{
    static const struct keeper_session_events session_events = {on_ready, on_frame,
                                                                on_session_ended};
    struct dialer *dialer = client->dialer;
    if (client->has_given_up)
        return dialer->transport->type->open(dialer, node, events, owner);
    const char *transport = dialer->transport->type == &openssh_transport ? "openssh" : "native";
    struct kept_connection *connection = alloc_zeroed(1, sizeof *connection);
    *connection = (struct kept_connection){.base = {close_connection, .transport = transport},
                                           .id = ++client->last_id,
                                           .client = client,
                                           .node = node,
                                           .timer = timer_new(dialer->loop, connection),
                                           .events = events,
                                           .owner = owner};
    TAILQ_INSERT_TAIL(&client->connections, connection, siblings);
    ids_add(&client->ids, &connection->id);
    if (client->frames)
        ask_keeper(connection);
    else if (!client->session)
        client->session = keeper_session_start(dialer, client->fanout, &session_events, client);
    return &connection->base;
}

struct keeper_client *keeper_client_new(struct dialer *dialer, size_t fanout)
{
    struct keeper_client *client = alloc_zeroed(1, sizeof *client);
    *client = (struct keeper_client){.dialer = dialer,
                                     .fanout = fanout,
                                     .channels = kept_channels_new(dialer->loop, dialer->window)};
    TAILQ_INIT(&client->connections);
    return client;
}

void keeper_client_close(struct keeper_client *client)
{
    if (!client)
        return;
    keeper_session_close(client->session);
    kept_channels_free(client->channels);
    free(client);
}
