/* One node's way to a link: prepare, make the carrier, log in; and what to do when a step fails. */
#include "clusrun/transport/destination.h"
#include "clusrun/transport/dialer.h"
#include "clusrun/transport/local.h"
#include "clusrun/transport/lookup.h"
#include "clusrun/transport/openssh/passenger.h"
#include "clusrun/transport/slurm/slurm.h"
#include "common/alloc.h"
#include "common/clock.h"
#include "common/timer.h"

#include <stdlib.h>

enum {
    DEFAULT_TIMEOUT_MS = 15000,
    RETRY_PAUSE_MS = 1000,
    FIRST_BACKOFF_MS = 40,
    MOST_BACKOFF_DOUBLINGS = 5,
    CUTS_BEFORE_SSH = 2,
    MOST_CUTS = 4,
};

struct connection {
    struct dialer *dialer;
    uv_loop_t *loop;
    enum transport_kind kind;
    struct ssh_request request;
    struct strlist request_strings;
    bool only_scans;
    struct error bad_request;
    const struct link_events *events;
    void *owner;

    struct timer *step;
    struct timer *deadline;
    uint64_t patience;
    unsigned retries_used;
    unsigned drops;
    unsigned cuts; /* the drops that came after the server's greeting */
    bool was_maybe_barred;
    char *last_drop;
    const char *waiting_for;

    struct destination *destination;
    struct errand *errand;
    struct lookup *lookup;
    const struct addrinfo *addresses;
    struct carrier *carrier;
    struct link *link;
    struct login_trace trace;
    bool uses_ssh;
    char *detour;
    bool detour_is_news;
    char *warning;
    struct buffer host_key; /* one that was scanned, or is to be added to known_hosts */
    struct ruling ruling;
};

static void begin_try(void *self);
static void open_carrier(void *self);
static void on_deadline(void *self);

static void replace(char **text, char *with)
{
    free(*text);
    *text = with;
}

static struct login shared(const struct connection *connection)
{
    return transport_login(dialer_transport(connection->dialer));
}

static void forget_addresses(struct connection *connection)
{
    lookup_close(connection->lookup);
    connection->lookup = NULL;
    connection->addresses = NULL;
}

static struct penalties *penalties_of(const struct connection *connection)
{
    return transport_penalties(dialer_transport(connection->dialer));
}

static void hang_up(struct connection *connection)
{
    if (connection->trace.stage != STAGE_SILENT)
        penalties_add(penalties_of(connection), destination_host(connection->destination),
                      connection->trace, clock_steady_ms());
    connection->trace = (struct login_trace){0};
    if (!connection->addresses)
        forget_addresses(connection);
    timer_clear(connection->step);
    errand_abandon(connection->errand);
    if (connection->link)
        connection->link->type->close(connection->link);
    if (connection->carrier)
        connection->carrier->close(connection->carrier);
    connection->errand = NULL;
    connection->link = NULL;
    connection->carrier = NULL;
}

static bool may_retry(const struct connection *connection)
{
    if (!connection->destination)
        return false;
    unsigned attempts = destination_host(connection->destination)->connection_attempts;
    return connection->retries_used < shared(connection).access->connect_retries ||
           connection->retries_used + 1 < attempts;
}

static void end_try(struct connection *connection, const struct link_failure *failure)
{
    timer_clear(connection->deadline);
    if (failure->state == STATE_UNREACHABLE && failure->remedy != REMEDY_OPENSSH &&
        may_retry(connection)) {
        connection->retries_used++;
        timer_set(connection->step, RETRY_PAUSE_MS, begin_try);
        return;
    }
    connection->events->failed(connection->owner, failure);
}

/* The spread keeps nodes that one server dropped together from all coming back together. */
static uint64_t backoff(unsigned drops)
{
    if (drops > MOST_BACKOFF_DOUBLINGS)
        drops = MOST_BACKOFF_DOUBLINGS;
    uint64_t base = (uint64_t)FIRST_BACKOFF_MS << drops;
    return base / 4 + uv_hrtime() / 1000 % base;
}

/* The result's cause is in `text`. */
static struct link_failure explain(const struct connection *connection, struct link_failure failure,
                                   struct buffer *text)
{
    struct carrier *carrier = connection->carrier;
    buffer_add_text(text, failure.cause);
    if (carrier && carrier->amend && failure.state == STATE_UNREACHABLE)
        carrier->amend(carrier, &failure, text);
    if (failure.remedy == REMEDY_OPENSSH && connection->kind == TRANSPORT_NATIVE &&
        !connection->only_scans)
        buffer_add_text(text, "; --transport auto would try ssh");
    failure.cause = buffer_text(text);
    return failure;
}

/* Connects after the pause, or after the time that `owed` gives, which the deadline does not count.
 */
static void dial(struct connection *connection, uint64_t pause,
                 uint64_t (*owed)(struct penalties *, const struct ssh_host *, uint64_t now))
{
    uint64_t wait = owed(penalties_of(connection), destination_host(connection->destination),
                         clock_steady_ms());
    if (wait)
        timer_set(connection->deadline, timer_left(connection->deadline) + wait, on_deadline);
    timer_set(connection->step, wait > pause ? wait : pause, open_carrier);
}

static bool may_turn_to_ssh(const struct connection *connection)
{
    return connection->kind == TRANSPORT_AUTO && !connection->uses_ssh;
}

static void turn_to_ssh(struct connection *connection, const char *cause)
{
    replace(&connection->detour, alloc_text(cause));
    connection->uses_ssh = true;
}

/*
 * A drop after the greeting is not MaxStartups. Once, it is most likely the network. Again, it is
 * the server, which cannot stand libssh2, or whose PAM bars the account.
 */
static enum remedy remedy_for_cut(struct connection *connection, enum state state)
{
    if (state == STATE_DENIED && connection->was_maybe_barred)
        return REMEDY_NONE;
    connection->was_maybe_barred = state == STATE_DENIED;
    connection->cuts++;
    if (state != STATE_DENIED && connection->cuts >= CUTS_BEFORE_SSH &&
        (may_turn_to_ssh(connection) || connection->only_scans))
        return REMEDY_OPENSSH;
    return connection->cuts < MOST_CUTS ? REMEDY_RETRY : REMEDY_NONE;
}

static void on_failed(void *self, const struct link_failure *reported)
{
    struct connection *connection = self;
    struct buffer text = {0};
    struct link_failure failure = explain(connection, *reported, &text);
    if (failure.remedy == REMEDY_RETRY && connection->trace.stage != STAGE_SILENT)
        failure.remedy = remedy_for_cut(connection, failure.state);
    bool risks_password = connection->trace.risks_password;
    hang_up(connection);
    /* A penalty that ssh would not have had is waited out whole, so that runs cannot pile it up. */
    if (risks_password) { /* sending it again could lock the account */
        timer_clear(connection->deadline);
        connection->events->failed(connection->owner, &failure);
    } else if (failure.remedy == REMEDY_RETRY) {
        replace(&connection->last_drop, alloc_text(failure.cause));
        dial(connection, backoff(connection->drops++),
             failure.state == STATE_DENIED ? penalties_owed : penalties_wait);
    } else if (failure.remedy == REMEDY_HOST_KEY) {
        dial(connection, 0, penalties_owed);
    } else if (failure.remedy == REMEDY_OPENSSH && may_turn_to_ssh(connection)) {
        turn_to_ssh(connection, failure.cause);
        dial(connection, 0, penalties_owed);
    } else {
        end_try(connection, &failure);
    }
    buffer_free(&text);
}

static void on_deadline(void *self)
{
    struct connection *connection = self;
    uint64_t last_wait = vault_last_wait(shared(connection).vault);
    uint64_t since_wait = clock_steady_ms() - last_wait;
    /* Time spent on a password prompt is not the node's fault. */
    if (last_wait && since_wait < connection->patience) {
        timer_set(connection->deadline, connection->patience - since_wait, on_deadline);
        return;
    }
    /* We run only a few of these at a time, whereas each ssh runs its own at once. */
    if (connection->errand && !connection->link && may_turn_to_ssh(connection) &&
        destination_host(connection->destination)->known_hosts_command.count) {
        hang_up(connection);
        turn_to_ssh(connection, "KnownHostsCommand is slow");
        begin_try(connection);
        return;
    }
    struct error err;
    error_set(&err, "timed out after %gs waiting for %s", (double)connection->patience / 1000,
              connection->waiting_for);
    on_failed(connection, &(struct link_failure){
                              .state = STATE_UNREACHABLE,
                              .cause = connection->last_drop ? connection->last_drop : err.text});
}

static void announce(void *self)
{
    struct connection *connection = self;
    timer_clear(connection->deadline);
    connection->detour_is_news = connection->detour && !shared(connection).access->is_bulk;
    connection->events->opened(connection->owner);
}

static void on_learned(void *self, const struct link_failure *failure)
{
    struct connection *connection = self;
    connection->errand = NULL;
    struct ruling *ruling = &connection->ruling;
    if (failure) /* perhaps as another node of the same name has just had its own key added */
        destination_judge(connection->destination, connection_host_key(connection), ruling);
    if (ruling->trust == TRUST_NONE) {
        on_failed(connection, &(struct link_failure){STATE_UNTRUSTED, .cause = ruling->why.text});
        return;
    }
    if (failure)
        replace(&connection->warning,
                alloc_format("the new host key was not saved: %s", failure->cause));
    announce(connection);
}

static void on_opened(void *self)
{
    struct connection *connection = self;
    connection->trace = (struct login_trace){0};
    if (connection->ruling.is_new && !connection->uses_ssh)
        connection->errand =
            destination_learn(connection->destination, connection->loop,
                              connection_host_key(connection), on_learned, connection);
    else
        announce(connection);
}

static void on_link_failed(void *self, const struct link_failure *failure)
{
    struct connection *connection = self;
    if (connection->only_scans && connection->host_key.size && failure->remedy != REMEDY_HOST_KEY) {
        hang_up(connection);
        announce(connection);
    } else {
        on_failed(connection, failure);
    }
}

static enum trust judge(void *self, struct wire key, struct link_failure *failure)
{
    struct connection *connection = self;
    struct ruling *ruling = &connection->ruling;
    if (connection->carrier->carried)
        connection->carrier->carried(connection->carrier);
    destination_judge(connection->destination, key, ruling);
    buffer_truncate(&connection->host_key, 0);
    buffer_add(&connection->host_key, key.data, key.size);
    if (ruling->trust == TRUST_KEYS_ONLY)
        replace(&connection->warning,
                alloc_text("the host key has changed, and StrictHostKeyChecking is off"));
    *failure = (struct link_failure){STATE_UNTRUSTED, ruling->remedy, ruling->why.text};
    return connection->only_scans ? TRUST_NONE : ruling->trust;
}

static const struct link_events link_events = {on_opened, on_link_failed};

static struct login login_over(struct connection *connection, int fd)
{
    struct login login = destination_login(connection->destination);
    login.loop = connection->loop;
    login.fd = fd;
    login.window = dialer_window(connection->dialer);
    login.may_fall_back = connection->kind == TRANSPORT_AUTO;
    login.trace = &connection->trace;
    login.judge = judge;
    login.events = &link_events;
    login.owner = connection;
    return login;
}

static void log_in(void *self, int fd)
{
    struct connection *connection = self;
    struct login login = login_over(connection, fd);
    if (connection->uses_ssh)
        destination_settle_name(connection->destination);
    connection->waiting_for = "the SSH login";
    connection->link = connection->uses_ssh ? openssh_open(&login) : native_open(&login);
}

static void on_looked_up(void *self)
{
    struct connection *connection = self;
    struct error err;
    connection->addresses = lookup_addresses(connection->lookup, &err);
    if (connection->addresses)
        open_carrier(connection);
    else
        on_failed(connection, &(struct link_failure){STATE_UNREACHABLE, .cause = err.text});
}

static void look_up(struct connection *connection, const struct ssh_host *host)
{
    connection->waiting_for = "the name look-up";
    connection->lookup = lookup_start(transport_lookups(dialer_transport(connection->dialer)),
                                      connection->loop, host, on_looked_up, connection);
    if (!connection->lookup)
        timer_set(connection->step, backoff(connection->drops++), open_carrier);
}

static void open_carrier(void *self)
{
    static const struct carrier_events events = {log_in, on_failed};
    struct connection *connection = self;
    struct login login = login_over(connection, -1);
    const struct ssh_host *host = login.host;
    connection->link = connection->uses_ssh ? passenger_open(&login) : NULL;
    connection->waiting_for = connection->link ? "the ssh master at ControlPath" : "a connection";
    if (connection->link)
        return;
    if (host->proxy_jump && host->need != NEED_SETTINGS)
        connection->carrier = dialer_tunnel(connection->dialer, host, &events, connection);
    else if (connection->uses_ssh)
        log_in(connection, -1);
    else if (host->proxy_command)
        connection->carrier = carrier_command(connection->loop, host->proxy_command, login.askpass,
                                              &events, connection);
    else if (!connection->addresses)
        look_up(connection, host);
    else
        connection->carrier = carrier_tcp(connection->loop, connection->addresses,
                                          connection->patience, &events, connection);
}

static void on_prepared(void *self, const struct link_failure *failure)
{
    struct connection *connection = self;
    connection->errand = NULL;
    if (failure) {
        on_failed(connection, failure);
        return;
    }
    if (destination_objection(connection->destination))
        turn_to_ssh(connection, destination_objection(connection->destination));
    dial(connection, 0, penalties_wait);
}

static bool choose_transport(struct connection *connection, const struct ssh_host *host,
                             struct error *err)
{
    if (host->need <= (connection->only_scans ? NEED_SESSION : NEED_NOTHING) ||
        connection->uses_ssh)
        return true;
    if (connection->kind == TRANSPORT_NATIVE)
        return error_set(err, "only ssh can honour %s%s", host->needs_ssh,
                         connection->only_scans ? "" : "; --transport auto would use it");
    connection->uses_ssh = true;
    connection->detour = alloc_format("only ssh can honour %s", host->needs_ssh);
    connection->detour_is_news = true;
    return true;
}

static void refuse(void *self)
{
    struct connection *connection = self;
    destination_release(connection->destination);
    connection->destination = NULL;
    end_try(connection, &(struct link_failure){.state = STATE_UNREACHABLE,
                                               .cause = connection->bad_request.text});
}

static void begin_try(void *self)
{
    struct connection *connection = self;
    struct error *err = &connection->bad_request;
    destination_release(connection->destination);
    connection->destination =
        destination_new(dialer_transport(connection->dialer), &connection->request, err);
    const struct ssh_host *host =
        connection->destination ? destination_host(connection->destination) : NULL;
    if (!host || !choose_transport(connection, host, err)) {
        refuse(connection);
        return;
    }

    connection->patience = shared(connection).access->connect_timeout;
    if (!connection->patience)
        connection->patience =
            host->connect_timeout ? host->connect_timeout * UINT64_C(1000) : DEFAULT_TIMEOUT_MS;
    connection->drops = connection->cuts = 0;
    forget_addresses(connection);
    replace(&connection->last_drop, NULL);
    connection->waiting_for = "the keys and known_hosts to be read";
    timer_set(connection->deadline, connection->patience, on_deadline);
    enum purpose purpose = connection->uses_ssh          ? PURPOSE_SSH
                           : may_turn_to_ssh(connection) ? PURPOSE_EITHER
                                                         : PURPOSE_NATIVE;
    connection->errand = destination_prepare(connection->destination, connection->loop, purpose,
                                             on_prepared, connection);
}

static struct connection *new_connection(struct dialer *dialer, enum transport_kind kind,
                                         const struct link_events *events, void *owner)
{
    struct connection *connection = alloc_zeroed(1, sizeof *connection);
    connection->dialer = dialer;
    connection->loop = dialer_loop(dialer);
    connection->kind = kind;
    connection->uses_ssh = kind == TRANSPORT_OPENSSH;
    connection->events = events;
    connection->owner = owner;
    connection->step = timer_new(connection->loop, connection);
    connection->deadline = timer_new(connection->loop, connection);
    if (kind == TRANSPORT_LOCAL)
        connection->link = local_open(connection->loop, &link_events, connection);
    else if (kind != TRANSPORT_SLURM)
        timer_set(connection->step, 0, begin_try);
    return connection;
}

struct connection *connection_open(struct dialer *dialer, const struct node *node,
                                   const struct link_events *events, void *owner)
{
    struct transport *transport = dialer_transport(dialer);
    struct connection *connection =
        new_connection(dialer, transport_kind(transport), events, owner);
    connection->request = transport_request(transport, node);
    if (connection->kind == TRANSPORT_AUTO && shared(connection).access->is_bulk) {
        connection->uses_ssh = true;
        connection->detour = alloc_text("it is faster for this much data");
    }
    if (connection->kind == TRANSPORT_SLURM)
        connection->link = slurm_open(dialer_slurm(dialer), node, &link_events, connection);
    return connection;
}

struct connection *connection_scan(struct dialer *dialer, const struct node *node,
                                   const struct link_events *events, void *owner)
{
    struct connection *connection = new_connection(dialer, TRANSPORT_NATIVE, events, owner);
    connection->request = transport_request(dialer_transport(dialer), node);
    connection->only_scans = true;
    return connection;
}

struct connection *connection_open_jump(struct dialer *dialer, const char *hops,
                                        const struct link_events *events, void *owner)
{
    struct connection *connection = new_connection(dialer, TRANSPORT_OPENSSH, events, owner);
    if (!ssh_jump_request(hops, &connection->request, &connection->request_strings,
                          &connection->bad_request))
        timer_set(connection->step, 0, refuse);
    return connection;
}

struct wire connection_host_key(const struct connection *connection)
{
    return wire_of(connection->host_key.data, connection->host_key.size);
}

struct link *connection_link(const struct connection *connection)
{
    return connection->link;
}

const char *connection_transport(const struct connection *connection)
{
    if (connection->kind == TRANSPORT_LOCAL)
        return "local";
    if (connection->kind == TRANSPORT_SLURM)
        return "slurm";
    return connection->uses_ssh ? "openssh" : "native";
}

const char *connection_fallback(const struct connection *connection)
{
    return connection->detour;
}

bool connection_fallback_is_news(const struct connection *connection)
{
    return connection->detour_is_news;
}

const char *connection_warning(const struct connection *connection)
{
    return connection->warning;
}

static void release(void *self)
{
    struct connection *connection = self;
    destination_release(connection->destination);
    strlist_free(&connection->request_strings);
    buffer_free(&connection->host_key);
    free(connection->last_drop);
    free(connection->detour);
    free(connection->warning);
    free(connection);
}

void connection_close(struct connection *connection)
{
    if (!connection)
        return;
    hang_up(connection);
    forget_addresses(connection);
    timer_free(connection->deadline);
    timer_free_then(connection->step, release);
}
