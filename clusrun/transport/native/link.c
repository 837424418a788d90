/* The native transport: one libssh2 session, advanced from its loop whenever anything happens. */
#include "clusrun/transport/native/algorithms.h"
#include "clusrun/transport/native/auth.h"
#include "clusrun/transport/native/channel.h"
#include "common/alloc.h"
#include "common/text.h"
#include "common/timer.h"

#include <stdlib.h>
#include <string.h>

enum {
    LEAST_ALIVE_INTERVAL_S = 2, /* libssh2 sends no two keepalives closer than this */
    PACKET_SIZE = 32768,
    FRESH_SPARE_MS = 200
};

enum native_link_phase {
    PHASE_OFFER,
    PHASE_HANDSHAKE,
    PHASE_LOGIN,
    PHASE_OPEN,
    PHASE_FAILED,
    PHASE_CLOSED
};

struct native_link {
    struct link base;
    struct login login;
    enum native_link_phase phase;
    struct session *session;
    struct auth *auth;
    struct timer *wake_timer;

    struct channel_context context;
    struct native_channel **channels;
    size_t channel_count;
    size_t channel_capacity;
    /* A second open while one is pending would be given the first one's answer. */
    bool is_opening;
    uint32_t opens;
    LIBSSH2_CHANNEL *spare; /* the last one opened, until a command takes it */
    uint64_t spare_opened;
    /* A spare that is opened before a command needs it saves that command a round trip. */
    size_t commands;       /* so far, of those that can use an old spare */
    bool wants_spare;      /* the last command was one of them, and no spare has followed it */
    bool is_opening_ahead; /* no command was waiting when the last open was sent */
    bool refuses_spares;
    bool left_command; /* a channel was closed before its command was seen to exit */

    struct timer *alive_timer;
    uint64_t alive_interval;
    uint64_t last_probe;
    int unanswered;
};

static void pump(void *self);

static void wake(void *self)
{
    struct native_link *link = self;
    timer_set(link->wake_timer, 0, pump);
}

static void fail(struct native_link *link, enum state state, enum remedy remedy, const char *cause)
{
    link->phase = PHASE_FAILED;
    link->login.events->failed(link->login.owner, &(struct link_failure){state, remedy, cause});
}

static bool advance_offer(struct native_link *link)
{
    struct error err;
    link->phase = PHASE_HANDSHAKE;
    if (!algorithms_offer(session_raw(link->session), link->login.host, link->login.host_key_types,
                          &err))
        fail(link, STATE_UNREACHABLE, REMEDY_OPENSSH, err.text);
    return true;
}

static void check_host_key(struct native_link *link)
{
    size_t size = 0;
    const char *key = libssh2_session_hostkey(session_raw(link->session), &size, NULL);
    struct link_failure failure;
    enum trust trust =
        link->login.check_key(link->login.owner, wire_of(key, key ? size : 0), &failure);
    if (trust == TRUST_NONE) {
        fail(link, failure.state, failure.remedy, failure.cause);
        return;
    }
    link->auth = auth_new(&link->login, link->session, trust, wake, link);
}

static bool advance_handshake(struct native_link *link)
{
    struct error err;
    int status = session_handshake(link->session);
    const char *version = session_server_version(link->session);
    if (version && text_starts_with(version, "SSH-"))
        *link->login.trace = (struct login_trace){
            .stage = STAGE_GREETED, .server_penalises = penalties_are_given_by(version)};
    if (status == 0) {
        link->phase = PHASE_LOGIN;
        if (!link->auth)
            check_host_key(link);
    } else if (status != LIBSSH2_ERROR_EAGAIN) {
        /* libssh2 gives one message for every mismatch; ssh may agree, or say what is wrong. */
        session_fail(link->session, status);
        error_set(&err, "no key exchange, host key type, cipher or MAC could be agreed (%s)",
                  session_end(link->session));
        fail(link, STATE_UNREACHABLE, REMEDY_OPENSSH, err.text);
    } else if (session_end(link->session)) {
        error_set(&err, "%s before the login", session_end(link->session));
        fail(link, STATE_UNREACHABLE, REMEDY_RETRY, err.text);
    } else if (!link->auth && session_has_keys(link->session) &&
               auth_can_start_early(&link->login, link->session)) {
        check_host_key(link);
        if (link->auth)
            auth_start_early(link->auth);
    }
    return link->phase != PHASE_HANDSHAKE;
}

/* libssh2's keepalive never notices a dead peer, so we ask for answers and watch for any bytes. */
static void on_alive_timer(void *self)
{
    struct native_link *link = self;
    uint64_t now = uv_now(link->login.loop);
    uint64_t heard = buffered_socket_last_heard(session_socket(link->session));
    int allowed = link->login.host->alive_count < 0 ? ALIVE_COUNT : link->login.host->alive_count;
    if (heard >= link->last_probe)
        link->unanswered = 0;
    if (now - heard < link->alive_interval) {
        timer_set(link->alive_timer, link->alive_interval - (now - heard), on_alive_timer);
        return;
    }
    if (link->unanswered && link->unanswered >= allowed) {
        session_abandon(link->session, "the node stopped answering");
    } else {
        link->unanswered++;
        link->last_probe = now;
        (void)libssh2_keepalive_send(session_raw(link->session), NULL);
        timer_set(link->alive_timer, link->alive_interval, on_alive_timer);
    }
    pump(link);
}

static void start_keepalives(struct native_link *link)
{
    int seconds = link->login.host->alive_interval;
    if (seconds == 0)
        return;
    if (seconds < LEAST_ALIVE_INTERVAL_S)
        seconds = seconds < 0 ? ALIVE_INTERVAL_S : LEAST_ALIVE_INTERVAL_S;
    libssh2_keepalive_config(session_raw(link->session), 1, LEAST_ALIVE_INTERVAL_S);
    link->alive_interval = (uint64_t)seconds * 1000 + 10;
    timer_set(link->alive_timer, link->alive_interval, on_alive_timer);
}

static bool advance_login(struct native_link *link)
{
    struct link_failure failure;
    enum auth_progress progress = auth_advance(link->auth, &failure);
    if (progress == PROGRESS_FAILED) {
        fail(link, failure.state, failure.remedy, failure.cause);
    } else if (progress == PROGRESS_DONE) {
        auth_free(link->auth);
        link->auth = NULL;
        session_wipe_freed(link->session, false);
        start_keepalives(link);
        link->phase = PHASE_OPEN;
        link->login.events->opened(link->login.owner);
    }
    return progress != PROGRESS_WAITING;
}

static struct native_channel *first_waiting(const struct native_link *link)
{
    for (size_t i = 0; i < link->channel_count; i++)
        if (native_channel_is_waiting(link->channels[i]))
            return link->channels[i];
    return NULL;
}

/*
 * libssh2 reads only on behalf of a channel. Reading no bytes from one makes it take in and answer
 * all that has arrived, ClientAlive included. Returns false when there is no channel to do it with.
 */
static bool read_incoming(struct native_link *link)
{
    LIBSSH2_CHANNEL *raw = link->spare;
    for (size_t i = 0; !raw && i < link->channel_count; i++)
        raw = native_channel_raw(link->channels[i]);
    if (!raw)
        return false;
    char nothing = 0;
    ssize_t status = libssh2_channel_read_ex(raw, 0, &nothing, 0);
    if (status < 0 && status != LIBSSH2_ERROR_EAGAIN)
        session_fail(link->session, (int)status);
    return true;
}

static bool open_spare(struct native_link *link)
{
    LIBSSH2_SESSION *raw = session_raw(link->session);
    if (!link->is_opening) {
        link->opens++;
        link->is_opening_ahead = !first_waiting(link);
        link->wants_spare = false;
    }
    link->spare =
        libssh2_channel_open_ex(raw, "session", 7, link->login.window, PACKET_SIZE, NULL, 0);
    int status = link->spare ? 0 : libssh2_session_last_errno(raw);
    link->spare_opened = uv_now(link->login.loop);
    link->is_opening = status == LIBSSH2_ERROR_EAGAIN;
    /* A command that has come since may find room, so it gets an open of its own. */
    if (status == LIBSSH2_ERROR_CHANNEL_FAILURE && link->is_opening_ahead)
        link->refuses_spares = true;
    else if (status == LIBSSH2_ERROR_CHANNEL_FAILURE && first_waiting(link))
        native_channel_refuse(first_waiting(link), "the node refused to open a session");
    else if (status != 0 && status != LIBSSH2_ERROR_CHANNEL_FAILURE && !link->is_opening)
        session_fail(link->session, status);
    return !link->is_opening;
}

static struct native_channel *add_channel(struct native_link *link,
                                          const struct channel_request *request,
                                          const struct channel_events *events, void *owner)
{
    struct native_channel *channel = native_channel_new(&link->context, request, events, owner);
    APPEND(link->channels, link->channel_count, link->channel_capacity, channel);
    return channel;
}

static bool is_busy_dropbear(const struct native_link *link)
{
    bool is_busy = link->left_command;
    for (size_t i = 0; !is_busy && i < link->channel_count; i++)
        is_busy = native_channel_may_run(link->channels[i]);
    return is_busy && !session_end(link->session) &&
           strstr(session_server_version(link->session), "dropbear");
}

/*
 * Most links carry one command, so the first spare waits until the link has outlived that. Later
 * ones are opened as each command is sent, for a next one that follows without a pause.
 */
static bool is_spare_due(const struct native_link *link)
{
    return link->wants_spare && !link->refuses_spares && !session_end(link->session) &&
           (link->commands > 1 || !link->channel_count) && !is_busy_dropbear(link);
}

/*
 * An old spare is replaced, which shows that the node is still there before we send. For a command
 * that awaits input, the node's answer to the command itself shows that early enough.
 */
static void use_spare(struct native_link *link, struct native_channel *waiting)
{
    bool takes_old = native_channel_awaits_input(waiting);
    bool is_old = uv_now(link->login.loop) - link->spare_opened > FRESH_SPARE_MS;
    bool is_stale = libssh2_channel_eof(link->spare) == 1 || (is_old && !takes_old);
    struct native_channel *channel =
        is_stale ? add_channel(link, &(struct channel_request){0}, NULL, NULL) : waiting;
    native_channel_attach(channel, link->spare, link->opens - 1);
    if (is_stale)
        native_channel_close((struct channel *)channel);
    link->spare = NULL;
    link->wants_spare = takes_old && !is_stale;
    link->commands += link->wants_spare;
}

static bool supply_channel(struct native_link *link, bool can_read)
{
    struct native_channel *waiting = first_waiting(link);
    if (waiting && is_busy_dropbear(link)) {
        native_channel_refuse(waiting, DROPBEAR_IS_BUSY);
        return true;
    }
    if (waiting && link->spare) {
        use_spare(link, waiting);
        return true;
    }
    bool must_read = !can_read && buffered_socket_inbox(session_socket(link->session))->size;
    return (waiting || link->is_opening || must_read || is_spare_due(link)) && open_spare(link);
}

static void free_closed_channels(struct native_link *link)
{
    size_t kept = 0;
    for (size_t i = 0; i < link->channel_count; i++) {
        if (native_channel_is_gone(link->channels[i])) {
            link->left_command |= native_channel_may_run(link->channels[i]);
            native_channel_free(link->channels[i]);
        } else {
            link->channels[kept++] = link->channels[i];
        }
    }
    link->channel_count = kept;
}

/* Any event may close the link, or add a channel. */
static bool advance_open(struct native_link *link)
{
    bool moved = !session_has_failed(link->session) && supply_channel(link, read_incoming(link));
    for (size_t i = 0; link->phase == PHASE_OPEN && i < link->channel_count; i++)
        moved |= !session_has_failed(link->session) && native_channel_advance(link->channels[i]);
    free_closed_channels(link);
    if (!moved && session_end(link->session))
        for (size_t i = 0; link->phase == PHASE_OPEN && i < link->channel_count; i++)
            native_channel_break(link->channels[i]);
    return moved;
}

static void pump(void *self)
{
    static bool (*const handlers[PHASE_CLOSED + 1])(struct native_link *) = {
        [PHASE_OFFER] = advance_offer,
        [PHASE_HANDSHAKE] = advance_handshake,
        [PHASE_LOGIN] = advance_login,
        [PHASE_OPEN] = advance_open,
    };
    struct native_link *link = self;
    if (link->phase == PHASE_CLOSED)
        return;
    struct buffered_socket *socket = session_socket(link->session);
    bool was_full = false;
    do {
        while (handlers[link->phase] && handlers[link->phase](link))
            continue;
        was_full = buffered_socket_is_full(socket);
        buffered_socket_flush(socket);
    } while (was_full && !buffered_socket_is_full(socket));
    /* When nothing takes bytes in, they wait in the kernel rather than pile up here. */
    if (link->phase == PHASE_FAILED || session_has_failed(link->session))
        buffered_socket_pause(socket, true);
}

static struct channel *open_channel(struct link *base, const struct channel_request *request,
                                    const struct channel_events *events, void *owner)
{
    struct native_link *link = (struct native_link *)base;
    wake(link);
    return (struct channel *)add_channel(link, request, events, owner);
}

static void release(void *self)
{
    struct native_link *link = self;
    for (size_t i = 0; i < link->channel_count; i++)
        native_channel_free(link->channels[i]);
    session_free(link->session);
    free(link->channels);
    free(link);
}

static void close_link(struct link *base)
{
    struct native_link *link = (struct native_link *)base;
    link->phase = PHASE_CLOSED;
    auth_free(link->auth);
    timer_free(link->alive_timer);
    timer_free_then(link->wake_timer, release);
}

static bool is_broken(const struct link *base)
{
    return session_end(((const struct native_link *)base)->session) != NULL;
}

static void give_up(struct link *base, const char *cause)
{
    session_abandon(((struct native_link *)base)->session, cause);
    wake(base);
}

static const struct link_type native_type = {
    .name = "native",
    .open_channel = open_channel,
    .write = native_channel_write,
    .end_input = native_channel_end_input,
    .pause = native_channel_pause,
    .ping = native_channel_ping,
    .close_channel = native_channel_close,
    .close = close_link,
    .is_broken = is_broken,
    .give_up = give_up,
};

struct link *native_open(const struct login *login)
{
    struct native_link *link = alloc_zeroed(1, sizeof *link);
    link->base.type = &native_type;
    link->login = *login;
    link->session = session_new(login->loop, login->fd, pump, link);
    link->wake_timer = timer_new(login->loop, link);
    link->alive_timer = timer_new(login->loop, link);
    link->context = (struct channel_context){&native_type, link->session, &login->host->environment,
                                             wake, link};
    wake(link);
    return &link->base;
}
