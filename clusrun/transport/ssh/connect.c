#include "clusrun/transport/ssh/connect.h"

#include "clusrun/transport/openssh/mux_client.h"
#include "clusrun/transport/ssh/destination.h"
#include "clusrun/transport/ssh/jump.h"
#include "clusrun/transport/ssh/lookup.h"
#include "common/alloc.h"
#include "common/clock.h"
#include "common/number.h"
#include "common/timer.h"

#include <stdlib.h>
#include <string.h>

enum {
    RETRY_PAUSE_MS = 1000,
    FIRST_BACKOFF_MS = 40,
    MOST_BACKOFF_DOUBLINGS = 5,
    LATE_DROPS_BEFORE_SSH = 2,
    MOST_LATE_DROPS = 4,
};

struct ssh_connection {
    struct connection base;
    struct dialer *dialer;
    const struct ssh_shared *shared;
    enum ssh_client client;
    struct ssh_request request;
    struct strlist request_strings;
    bool only_scans;
    bool is_bulk;
    struct error bad_request;
    const struct link_events *events;
    void *owner;
    void (*ask)(void *owner, const struct identification *identification); /* until it is asked */

    /* A try lasts until the deadline, and connects as often as the server drops it. */
    struct timer *timer; /* for whatever is to be done next */
    struct timer *deadline;
    uint64_t timeout;
    unsigned retries_used;
    unsigned drops;        /* in this try */
    unsigned late_drops;   /* those after the server's greeting */
    bool was_maybe_barred; /* the last late drop looked like a refusal by PAM */
    char *last_drop;
    const char *waiting_for; /* for the message at the deadline */

    struct destination *destination;
    struct errand *errand;
    struct name_lookup *lookup;
    const struct addrinfo *addresses;
    struct byte_stream *byte_stream;
    struct login_trace trace;
    bool uses_ssh;
    struct buffer host_key; /* the last that the server showed */
    struct key_decision decision;
};

static void begin_try(void *self);
static void open_byte_stream(void *self);
static void on_deadline(void *self);
static jump_connect connect_to_jump_host;

static void forget_addresses(struct ssh_connection *connection)
{
    lookup_close(connection->lookup);
    connection->lookup = NULL;
    connection->addresses = NULL;
}

static void disconnect(struct ssh_connection *connection)
{
    if (connection->trace.stage != STAGE_SILENT)
        penalties_add(connection->shared->penalties, destination_host(connection->destination),
                      connection->trace, clock_steady_ms());
    connection->trace = (struct login_trace){0};
    if (!connection->addresses)
        forget_addresses(connection);
    timer_clear(connection->timer);
    errand_abandon(connection->errand);
    if (connection->base.link)
        connection->base.link->type->close(connection->base.link);
    if (connection->byte_stream)
        connection->byte_stream->close(connection->byte_stream);
    connection->errand = NULL;
    connection->base.link = NULL;
    connection->byte_stream = NULL;
}

static bool may_retry(const struct ssh_connection *connection)
{
    if (!connection->destination)
        return false;
    unsigned attempts = destination_host(connection->destination)->connection_attempts;
    return connection->retries_used < connection->shared->login.access->connect_retries ||
           connection->retries_used + 1 < attempts;
}

static void end_try(struct ssh_connection *connection, const struct link_failure *failure)
{
    timer_clear(connection->deadline);
    if (failure->state == STATE_UNREACHABLE && failure->remedy != REMEDY_OPENSSH &&
        may_retry(connection)) {
        connection->retries_used++;
        connection->base.was_retried = true;
        timer_set(connection->timer, RETRY_PAUSE_MS, begin_try);
        return;
    }
    connection->events->failed(connection->owner, failure);
}

/* The jitter keeps nodes that one server dropped together from all reconnecting together. */
static uint64_t backoff(unsigned drops)
{
    uint64_t base = (uint64_t)FIRST_BACKOFF_MS << least(drops, MOST_BACKOFF_DOUBLINGS);
    return base / 4 + uv_hrtime() / 1000 % base;
}

/* Adds advice, and what the byte stream knows. The result's cause points into `text`. */
static struct link_failure explain(const struct ssh_connection *connection,
                                   struct link_failure failure, struct buffer *text)
{
    struct byte_stream *byte_stream = connection->byte_stream;
    buffer_add_text(text, failure.cause);
    if (byte_stream && byte_stream->amend && failure.state == STATE_UNREACHABLE)
        byte_stream->amend(byte_stream, &failure, text);
    if (failure.remedy == REMEDY_OPENSSH && connection->client == CLIENT_NATIVE &&
        !connection->only_scans)
        buffer_add_text(text, "; --transport auto would try ssh");
    failure.cause = buffer_text(text);
    return failure;
}

/*
 * Connects after `pause` or the wait that `owed` asks for, whichever is longer. The deadline is put
 * off by that wait.
 */
static void connect_later(struct ssh_connection *connection, uint64_t pause,
                          uint64_t (*owed)(struct penalties *, const struct ssh_host *,
                                           uint64_t now))
{
    uint64_t wait = owed(connection->shared->penalties, destination_host(connection->destination),
                         clock_steady_ms());
    if (wait)
        timer_set(connection->deadline, timer_left(connection->deadline) + wait, on_deadline);
    timer_set(connection->timer, wait > pause ? wait : pause, open_byte_stream);
}

static bool may_fall_back(const struct ssh_connection *connection)
{
    return connection->client == CLIENT_AUTO && !connection->uses_ssh;
}

static void use_ssh(struct ssh_connection *connection, const char *cause)
{
    alloc_replace(&connection->base.fallback, alloc_text(cause));
    connection->base.transport = "openssh";
    connection->uses_ssh = true;
}

/*
 * MaxStartups drops a connection before the greeting, so a later drop has another cause. The first
 * is most likely the network. A second is the server, which does not work with libssh2, or whose
 * PAM bars the account.
 */
static enum remedy remedy_for_late_drop(struct ssh_connection *connection, enum state state)
{
    if (state == STATE_DENIED && connection->was_maybe_barred)
        return REMEDY_NONE;
    connection->was_maybe_barred = state == STATE_DENIED;
    connection->late_drops++;
    if (state != STATE_DENIED && connection->late_drops >= LATE_DROPS_BEFORE_SSH &&
        (may_fall_back(connection) || connection->only_scans))
        return REMEDY_OPENSSH;
    return connection->late_drops < MOST_LATE_DROPS ? REMEDY_RETRY : REMEDY_NONE;
}

static void on_failed(void *self, const struct link_failure *reported)
{
    struct ssh_connection *connection = self;
    struct buffer text = {0};
    struct link_failure failure = explain(connection, *reported, &text);
    if (failure.remedy == REMEDY_RETRY && connection->trace.stage != STAGE_SILENT)
        failure.remedy = remedy_for_late_drop(connection, failure.state);
    bool risks_password = connection->trace.risks_password;
    disconnect(connection);
    /*
     * After a connection that plain ssh would not have made, the server's whole penalty is waited
     * out (penalties_owed), so that repeated runs cannot pile it up.
     */
    if (risks_password) { /* sending it again could lock the account */
        timer_clear(connection->deadline);
        connection->events->failed(connection->owner, &failure);
    } else if (failure.remedy == REMEDY_RETRY) {
        alloc_replace(&connection->last_drop, alloc_text(failure.cause));
        connect_later(connection, backoff(connection->drops++),
                      failure.state == STATE_DENIED ? penalties_owed : penalties_wait);
    } else if (failure.remedy == REMEDY_HOST_KEY) {
        connect_later(connection, 0, penalties_owed);
    } else if (failure.remedy == REMEDY_OPENSSH && may_fall_back(connection)) {
        use_ssh(connection, failure.cause);
        connect_later(connection, 0, penalties_owed);
    } else {
        end_try(connection, &failure);
    }
    buffer_free(&text);
}

static void on_deadline(void *self)
{
    struct ssh_connection *connection = self;
    uint64_t last_wait = vault_last_wait(connection->shared->login.vault);
    uint64_t since_wait = clock_steady_ms() - last_wait;
    /* Time spent on a password prompt is not the node's fault. */
    if (last_wait && since_wait < connection->timeout) {
        timer_set(connection->deadline, connection->timeout - since_wait, on_deadline);
        return;
    }
    /* We run only a few KnownHostsCommands at a time, whereas each ssh runs its own at once. */
    if (connection->errand && !connection->base.link && may_fall_back(connection) &&
        destination_host(connection->destination)->known_hosts_command.count) {
        disconnect(connection);
        use_ssh(connection, "KnownHostsCommand is slow");
        begin_try(connection);
        return;
    }
    struct error err;
    error_set(&err, "timed out after %gs waiting for %s", (double)connection->timeout / 1000,
              connection->waiting_for);
    on_failed(connection, &(struct link_failure){
                              .state = STATE_UNREACHABLE,
                              .cause = connection->last_drop ? connection->last_drop : err.text});
}

static void report_opened(void *self)
{
    struct ssh_connection *connection = self;
    timer_clear(connection->deadline);
    connection->base.fallback_is_news = connection->base.fallback && !connection->is_bulk;
    connection->events->opened(connection->owner);
}

static void on_key_saved(void *self, const struct link_failure *failure)
{
    struct ssh_connection *connection = self;
    connection->errand = NULL;
    struct key_decision *decision = &connection->decision;
    if (failure) /* another node of the same name may just have had its own key saved */
        destination_check_key(connection->destination, connect_host_key(&connection->base),
                              decision);
    if (decision->trust == TRUST_NONE) {
        on_failed(connection, &(struct link_failure){STATE_UNTRUSTED, .cause = decision->why.text});
        return;
    }
    if (failure)
        alloc_replace(&connection->base.warning,
                      alloc_format("the new host key was not saved: %s", failure->cause));
    report_opened(connection);
}

static void on_opened(void *self)
{
    struct ssh_connection *connection = self;
    connection->trace = (struct login_trace){0};
    if (connection->decision.is_new && !connection->uses_ssh)
        connection->errand =
            destination_save_key(connection->destination, connection->dialer->errands,
                                 connect_host_key(&connection->base), on_key_saved, connection);
    else
        report_opened(connection);
}

static void on_link_failed(void *self, const struct link_failure *failure)
{
    struct ssh_connection *connection = self;
    if (connection->only_scans && connection->host_key.size && failure->remedy != REMEDY_HOST_KEY) {
        disconnect(connection);
        report_opened(connection);
    } else {
        on_failed(connection, failure);
    }
}

static enum trust check_key(void *self, struct wire key, struct link_failure *failure)
{
    struct ssh_connection *connection = self;
    struct key_decision *decision = &connection->decision;
    if (connection->byte_stream->node_answered)
        connection->byte_stream->node_answered(connection->byte_stream);
    destination_check_key(connection->destination, key, decision);
    buffer_truncate(&connection->host_key, 0);
    buffer_add(&connection->host_key, key.data, key.size);
    if (decision->trust == TRUST_KEYS_ONLY)
        alloc_replace(&connection->base.warning,
                      alloc_text("the host key has changed, and StrictHostKeyChecking is off"));
    *failure = (struct link_failure){STATE_UNTRUSTED, decision->remedy, decision->why.text};
    return connection->only_scans ? TRUST_NONE : decision->trust;
}

static const struct link_events link_events = {on_opened, on_link_failed};

static struct login login_over(struct ssh_connection *connection, int fd)
{
    struct login login = destination_login(connection->destination);
    login.loop = connection->dialer->loop;
    login.errands = connection->dialer->errands;
    login.is_bulk = connection->is_bulk;
    login.fd = fd;
    login.window = connection->dialer->window;
    login.may_fall_back = connection->client == CLIENT_AUTO;
    login.trace = &connection->trace;
    login.check_key = check_key;
    login.events = &link_events;
    login.owner = connection;
    return login;
}

static void log_in(void *self, int fd)
{
    struct ssh_connection *connection = self;
    struct login login = login_over(connection, fd);
    if (connection->uses_ssh)
        destination_settle_name(connection->destination);
    connection->waiting_for = "the SSH login";
    connection->base.link = connection->uses_ssh ? openssh_open(&login) : native_open(&login);
}

/* Goes on from the loop, unless the owner closes the connection. */
static void ask_owner(struct ssh_connection *connection, bool lacks_address)
{
    void (*ask)(void *owner, const struct identification *identification) = connection->ask;
    const struct ssh_host *host = destination_host(connection->destination);
    struct identification found = {.timeout = connection->timeout};
    struct fingerprint fingerprint;
    found.obstacle = destination_fingerprint(connection->destination, &fingerprint);
    if (!found.obstacle && !lacks_address) {
        fingerprint_complete(&fingerprint, connection->base.transport, connection->addresses);
        found.fingerprint = &fingerprint;
    }
    char *login = ssh_host_login(host);
    found.login = login;
    connection->ask = NULL;
    timer_set(connection->timer, 0, open_byte_stream);
    ask(connection->owner, &found);
    free(login);
}

static void on_looked_up(void *self)
{
    struct ssh_connection *connection = self;
    struct error err;
    connection->addresses = lookup_addresses(connection->lookup, &err);
    if (connection->addresses)
        open_byte_stream(connection);
    else if (connection->ask && connection->uses_ssh) /* which may know better */
        ask_owner(connection, true);
    else
        on_failed(connection, &(struct link_failure){STATE_UNREACHABLE, .cause = err.text});
}

static void look_up(struct ssh_connection *connection, const struct ssh_host *host)
{
    connection->waiting_for = "the name look-up";
    connection->lookup = lookup_start(connection->shared->lookups, connection->dialer->loop, host,
                                      on_looked_up, connection);
    if (!connection->lookup)
        timer_set(connection->timer, backoff(connection->drops++), open_byte_stream);
}

static void open_byte_stream(void *self)
{
    static const struct byte_stream_events events = {log_in, on_failed};
    struct ssh_connection *connection = self;
    struct login login = login_over(connection, -1);
    const struct ssh_host *host = login.host;
    if (connection->ask) {
        bool is_direct = !host->proxy_jump && !host->proxy_command && host->need != NEED_SETTINGS;
        if (is_direct && !connection->addresses)
            look_up(connection, host);
        else
            ask_owner(connection, false);
        return;
    }
    connection->base.link = connection->uses_ssh ? mux_client_open(&login) : NULL;
    connection->waiting_for =
        connection->base.link ? "the ssh master at ControlPath" : "a connection";
    if (connection->base.link)
        return;
    if (host->proxy_jump && host->need != NEED_SETTINGS)
        connection->byte_stream =
            jump_tunnel(connection->dialer, host, connect_to_jump_host, &events, connection);
    else if (connection->uses_ssh)
        log_in(connection, -1);
    else if (host->proxy_command)
        connection->byte_stream =
            byte_stream_command(connection->dialer->loop, host, login.askpass, &events, connection);
    else if (!connection->addresses)
        look_up(connection, host);
    else
        connection->byte_stream = byte_stream_tcp(connection->dialer->loop, connection->addresses,
                                                  connection->timeout, &events, connection);
}

static void on_prepared(void *self, const struct link_failure *failure)
{
    struct ssh_connection *connection = self;
    connection->errand = NULL;
    if (failure) {
        on_failed(connection, failure);
        return;
    }
    if (destination_why_ssh(connection->destination))
        use_ssh(connection, destination_why_ssh(connection->destination));
    connect_later(connection, 0, penalties_wait);
}

static bool choose_transport(struct ssh_connection *connection, const struct ssh_host *host,
                             struct error *err)
{
    if (host->need <= (connection->only_scans ? NEED_SESSION : NEED_NOTHING) ||
        connection->uses_ssh)
        return true;
    if (connection->client == CLIENT_NATIVE)
        return error_set(err, "only ssh can honour %s%s", host->needs_ssh,
                         connection->only_scans ? "" : "; --transport auto would use it");
    char *cause = alloc_format("only ssh can honour %s", host->needs_ssh);
    use_ssh(connection, cause);
    free(cause);
    connection->base.fallback_is_news = true;
    return true;
}

static void fail_request(void *self)
{
    struct ssh_connection *connection = self;
    destination_release(connection->destination);
    connection->destination = NULL;
    end_try(connection, &(struct link_failure){.state = STATE_UNREACHABLE,
                                               .cause = connection->bad_request.text});
}

static void begin_try(void *self)
{
    struct ssh_connection *connection = self;
    struct error *err = &connection->bad_request;
    destination_release(connection->destination);
    connection->destination = destination_new(connection->shared, &connection->request, err);
    const struct ssh_host *host =
        connection->destination ? destination_host(connection->destination) : NULL;
    if (!host || !choose_transport(connection, host, err)) {
        fail_request(connection);
        return;
    }

    connection->timeout = shared_connect_timeout(connection->shared, host);
    connection->drops = connection->late_drops = 0;
    forget_addresses(connection);
    alloc_replace(&connection->last_drop, NULL);
    connection->waiting_for = "the keys and known_hosts to be read";
    timer_set(connection->deadline, connection->timeout, on_deadline);
    enum ssh_client client = connection->uses_ssh ? CLIENT_OPENSSH : connection->client;
    connection->errand =
        destination_prepare(connection->destination, connection->dialer->errands, client,
                            connection->ask != NULL, on_prepared, connection);
}

static void release(void *self)
{
    struct ssh_connection *connection = self;
    destination_release(connection->destination);
    strlist_free(&connection->request_strings);
    buffer_free(&connection->host_key);
    free(connection->last_drop);
    free(connection->base.fallback);
    free(connection->base.warning);
    free(connection);
}

static void close_connection(struct connection *base)
{
    struct ssh_connection *connection = (struct ssh_connection *)base;
    disconnect(connection);
    forget_addresses(connection);
    timer_free(connection->deadline);
    timer_free_then(connection->timer, release);
}

static struct ssh_connection *new_connection(struct dialer *dialer, enum ssh_client client,
                                             const struct link_events *events, void *owner)
{
    struct ssh_connection *connection = alloc_zeroed(1, sizeof *connection);
    connection->base = (struct connection){.close = close_connection, .transport = "native"};
    connection->dialer = dialer;
    connection->shared = dialer->transport->state;
    connection->client = client;
    connection->is_bulk = connection->shared->login.access->is_bulk;
    connection->events = events;
    connection->owner = owner;
    connection->timer = timer_new(dialer->loop, connection);
    connection->deadline = timer_new(dialer->loop, connection);
    if (client == CLIENT_OPENSSH)
        use_ssh(connection, NULL);
    timer_set(connection->timer, 0, begin_try);
    return connection;
}

struct connection *connect_to_node(struct dialer *dialer, const struct node *node,
                                   const struct link_events *events, void *owner)
{
    const struct ssh_shared *shared = dialer->transport->state;
    struct ssh_connection *connection = new_connection(dialer, shared->client, events, owner);
    connection->request = shared_request(shared, node);
    if (shared->client == CLIENT_AUTO && connection->is_bulk)
        use_ssh(connection, "it is faster for this much data");
    return &connection->base;
}

struct connection *connect_after_asking(struct dialer *dialer, const struct node *node,
                                        void (*ask)(void *owner,
                                                    const struct identification *identification),
                                        const struct link_events *events, void *owner)
{
    struct connection *base = connect_to_node(dialer, node, events, owner);
    ((struct ssh_connection *)base)->ask = ask;
    return base;
}

struct connection *connect_faster(struct dialer *dialer, const struct node *node,
                                  const struct link *link, const struct link_events *events,
                                  void *owner)
{
    if (strcmp(link->type->name, "native") != 0)
        return NULL;
    struct ssh_connection *connection = new_connection(dialer, CLIENT_OPENSSH, events, owner);
    connection->request = shared_request(connection->shared, node);
    connection->is_bulk = true;
    return &connection->base;
}

struct connection *connect_for_host_key(struct dialer *dialer, const struct node *node,
                                        const struct link_events *events, void *owner)
{
    struct ssh_connection *connection = new_connection(dialer, CLIENT_NATIVE, events, owner);
    connection->request = shared_request(connection->shared, node);
    connection->only_scans = true;
    return &connection->base;
}

/*
 * Always through ssh: libssh2 can wait for only one tunnel at a time, so one dead node would hold
 * up all the others behind it.
 */
static struct connection *connect_to_jump_host(struct dialer *dialer, const char *hops,
                                               const struct link_events *events, void *owner)
{
    struct ssh_connection *connection = new_connection(dialer, CLIENT_OPENSSH, events, owner);
    if (!ssh_jump_request(hops, &connection->request, &connection->request_strings,
                          &connection->bad_request))
        timer_set(connection->timer, 0, fail_request);
    return &connection->base;
}

struct wire connect_host_key(const struct connection *base)
{
    const struct ssh_connection *connection = (const struct ssh_connection *)base;
    return wire_of(connection->host_key.data, connection->host_key.size);
}
