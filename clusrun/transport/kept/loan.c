#include "clusrun/transport/kept/loan.h"

#include "clusrun/transport/kept/relay.h"
#include "clusrun/transport/ssh/connect.h"
#include "common/alloc.h"
#include "common/table.h"
#include "common/timer.h"

#include <stddef.h>
#include <stdlib.h>

enum loan_phase {
    LOAN_WAITING, /* for the dialer */
    LOAN_OPENING,
    LOAN_UNTRIED, /* an idle connection, which may have died unnoticed */
    LOAN_OPEN,
    LOAN_FAILED,
};

struct kept_loan {
    uint32_t id;
    TAILQ_ENTRY(kept_loan) siblings;
    struct loans *loans;
    struct node node;
    struct strlist texts; /* of the node, and `cause` */
    enum loan_phase phase;
    bool is_answered;
    const char *cause; /* of the failure */

    struct connection *connection; /* until the store has it */
    struct kept_entry *entry;
    struct digest route;
    uint64_t timeout;
    struct timer *deadline; /* for the first channel of an untried connection */
    LIST_HEAD(, relay) relays;
    bool left_command;
};

struct loans {
    uv_loop_t *loop;
    struct kept_store *store;
    struct frame_stream *frames;
    uint64_t keep;
    void (*logs_in)(void *owner);
    void *owner;
    struct dialer *dialer;
    char *obstacle;
    TAILQ_HEAD(, kept_loan) all;
    void *loan_ids;
    void *relay_ids;
    size_t opening;
    /* Routes of connections that were given back or have refused. A call that asks for one again
     * wants a new login. */
    struct table *returned;
};

static void set_phase(struct kept_loan *loan, enum loan_phase phase)
{
    loan->loans->opening -= loan->phase == LOAN_OPENING;
    loan->loans->opening += phase == LOAN_OPENING;
    loan->phase = phase;
    timer_clear(loan->deadline);
}

static struct connection *connection_of(const struct kept_loan *loan)
{
    return loan->entry ? kept_entry_connection(loan->entry) : loan->connection;
}

static void give_back(struct kept_loan *loan, uint64_t keep)
{
    connection_close(loan->connection);
    if (loan->entry) {
        (void)table_add(loan->loans->returned, loan->route.text, DIGEST_LENGTH);
        kept_entry_return(loan->entry, keep);
    }
    loan->connection = NULL;
    loan->entry = NULL;
}

static void add_route(struct buffer *body, const struct connection *connection)
{
    protocol_add_text(body, connection_transport(connection));
    protocol_add_text(body, connection_fallback(connection));
    wire_add_u32(body, connection_fallback_is_news(connection));
    protocol_add_text(body, connection_warning(connection));
}

/* The first answer stands: after it, the call learns only through its channels. */
static void answer(struct kept_loan *loan, enum message type, struct buffer *body)
{
    if (!loan->is_answered)
        frames_send(loan->loans->frames, type, loan->id, body->data, body->size);
    loan->is_answered = true;
    buffer_free(body);
}

static void on_silent(void *self)
{
    struct link *link = connection_link(connection_of(self));
    link->type->give_up(link, "the node stopped answering");
}

/* Opens or ends a relay that waits for a link, once the login has ended. */
static void advance_relay(struct kept_loan *loan, struct relay *relay)
{
    if (relay->channel || relay->has_ended || loan->phase < LOAN_UNTRIED)
        return;
    if (loan->phase == LOAN_FAILED)
        relay_end(relay, &(struct channel_end){.link_broken = true, .cause = loan->cause});
    else
        relay_open(relay, connection_link(connection_of(loan)));
}

static void settle(struct kept_loan *loan, enum loan_phase phase)
{
    set_phase(loan, phase);
    for (struct relay *at = LIST_FIRST(&loan->relays); at; at = LIST_NEXT(at, siblings))
        advance_relay(loan, at);
}

static void report_opened(struct kept_loan *loan, enum loan_phase phase)
{
    struct buffer body = {0};
    add_route(&body, connection_of(loan));
    wire_add_u32(&body, connection_link(connection_of(loan))->type->ping != NULL);
    answer(loan, MESSAGE_OPENED, &body);
    settle(loan, phase);
}

static void fail(struct kept_loan *loan, enum message type, struct buffer *body, const char *cause)
{
    loan->cause = strlist_keep(&loan->texts, cause ? cause : "the kept connection has ended");
    protocol_add_text(body, cause);
    answer(loan, type, body);
    give_back(loan, 0);
    settle(loan, LOAN_FAILED);
}

static void decline(struct kept_loan *loan, const char *why)
{
    fail(loan, MESSAGE_DECLINED, &(struct buffer){0}, why);
}

static void on_opened(void *self)
{
    report_opened(self, LOAN_OPEN);
}

static void on_failed(void *self, const struct link_failure *failure)
{
    struct buffer body = {0};
    add_route(&body, connection_of(self));
    wire_add_u32(&body, failure->state);
    fail(self, MESSAGE_FAILED, &body, failure->cause);
}

static void on_identified(void *self, const struct identification *found)
{
    struct kept_loan *loan = self;
    struct loans *loans = loan->loans;
    if (!found->fingerprint) {
        decline(loan, found->obstacle);
        return;
    }
    loan->route = found->fingerprint->route;
    loan->timeout = found->timeout;
    if (table_get(loans->returned, loan->route.text, DIGEST_LENGTH))
        kept_store_close_idle(loans->store, found->fingerprint);
    struct connection *fresh = loan->connection;
    struct kept_entry *idle = kept_store_lend(loans->store, found->fingerprint);
    loan->entry = idle ? idle
                       : kept_store_add(loans->store, fresh, found->fingerprint, loan->node.name,
                                        found->login);
    if (!loan->entry) {
        decline(loan, "the keeper may open no more files; raise `ulimit -Hn`");
        return;
    }
    loan->connection = NULL;
    if (idle) {
        connection_close(fresh);
        report_opened(loan, LOAN_UNTRIED);
    }
}

static void begin_loan(struct kept_loan *loan)
{
    static const struct link_events events = {on_opened, on_failed};
    struct loans *loans = loan->loans;
    if (loans->obstacle) {
        decline(loan, loans->obstacle);
    } else if (loans->dialer) {
        set_phase(loan, LOAN_OPENING);
        loans->logs_in(loans->owner);
        loan->connection =
            connect_after_asking(loans->dialer, &loan->node, on_identified, &events, loan);
    }
}

static void on_relay_started(void *self)
{
    struct kept_loan *loan = self;
    if (loan->phase == LOAN_UNTRIED)
        settle(loan, LOAN_OPEN);
}

/* Whether a relay that has not ended is on the link, or else waits for one. */
static bool has_relay(const struct kept_loan *loan, bool is_on_link)
{
    for (const struct relay *at = LIST_FIRST(&loan->relays); at; at = LIST_NEXT(at, siblings))
        if (!at->has_ended && (at->channel != NULL) == is_on_link)
            return true;
    return false;
}

/* One that is dead, or refuses, is replaced once it is known of each channel whether it was sent.
 */
static void replace_if_due(struct kept_loan *loan)
{
    if (loan->phase != LOAN_UNTRIED || has_relay(loan, true) || !has_relay(loan, false))
        return;
    give_back(loan, 0);
    begin_loan(loan);
}

static void on_relay_ended(void *self, struct relay *relay, const struct channel_end *end)
{
    struct kept_loan *loan = self;
    if (loan->phase != LOAN_UNTRIED || end->sent)
        relay_end(relay, end);
    /* After a refusal the call asks for another connection, which must not be as old. */
    if (!end->sent)
        (void)table_add(loan->loans->returned, loan->route.text, DIGEST_LENGTH);
    replace_if_due(loan);
}

static bool open_relay(struct loans *loans, struct frame frame)
{
    static const struct relay_events events = {on_relay_started, on_relay_ended};
    struct kept_loan *loan =
        ids_find(&loans->loan_ids, wire_u32(&frame.body), offsetof(struct kept_loan, id));
    struct relay *relay =
        loan && loan->is_answered && loans->dialer
            ? relay_new(loans->frames, frame.id, frame.body, loans->dialer->window, &events, loan)
            : NULL;
    if (!relay)
        return false;
    if (loan->phase == LOAN_UNTRIED && !has_relay(loan, true))
        timer_set(loan->deadline, loan->timeout, on_silent);
    LIST_INSERT_HEAD(&loan->relays, relay, siblings);
    ids_add(&loans->relay_ids, &relay->id);
    advance_relay(loan, relay);
    return true;
}

static void close_relay(struct kept_loan *loan, struct relay *relay)
{
    loan->left_command |= relay->channel != NULL;
    LIST_REMOVE(relay, siblings);
    ids_remove(&loan->loans->relay_ids, &relay->id);
    relay_free(relay);
}

static void release_loan(void *self)
{
    struct kept_loan *loan = self;
    strlist_free(&loan->texts);
    free(loan);
}

static void close_loan(struct kept_loan *loan)
{
    struct relay *next = NULL;
    for (struct relay *relay = LIST_FIRST(&loan->relays); relay; relay = next) {
        next = LIST_NEXT(relay, siblings);
        close_relay(loan, relay);
    }
    bool is_clean = loan->phase != LOAN_OPENING && !loan->left_command;
    give_back(loan, is_clean ? loan->loans->keep : 0);
    set_phase(loan, LOAN_FAILED);
    TAILQ_REMOVE(&loan->loans->all, loan, siblings);
    ids_remove(&loan->loans->loan_ids, &loan->id);
    timer_free_then(loan->deadline, release_loan);
}

static bool open_loan(struct loans *loans, struct frame frame)
{
    struct kept_loan *loan = alloc_zeroed(1, sizeof *loan);
    *loan = (struct kept_loan){
        .id = frame.id, .loans = loans, .deadline = timer_new(loans->loop, loan)};
    loan->node = protocol_node(&frame.body, &loan->texts);
    TAILQ_INSERT_TAIL(&loans->all, loan, siblings);
    ids_add(&loans->loan_ids, &loan->id);
    if (!frame.body.failed)
        begin_loan(loan);
    return !frame.body.failed;
}

bool loans_take(struct loans *loans, struct frame frame)
{
    struct kept_loan *loan = ids_find(&loans->loan_ids, frame.id, offsetof(struct kept_loan, id));
    struct relay *relay = ids_find(&loans->relay_ids, frame.id, offsetof(struct relay, id));
    if (frame.type == MESSAGE_OPEN)
        return !loan && open_loan(loans, frame);
    if (frame.type == MESSAGE_OPEN_CHANNEL)
        return !relay && open_relay(loans, frame);
    if (frame.type == MESSAGE_CLOSE && loan) {
        close_loan(loan);
    } else if (frame.type == MESSAGE_CLOSE_CHANNEL && relay) {
        struct kept_loan *owner = relay->owner;
        close_relay(owner, relay);
        replace_if_due(owner);
    } else if (relay) {
        relay_take(relay, frame);
    }
    return loan || relay;
}

struct loans *loans_new(uv_loop_t *loop, struct kept_store *store, struct frame_stream *frames,
                        uint64_t keep, void (*logs_in)(void *owner), void *owner)
{
    struct loans *loans = alloc_zeroed(1, sizeof *loans);
    *loans = (struct loans){.loop = loop,
                            .store = store,
                            .frames = frames,
                            .keep = keep,
                            .logs_in = logs_in,
                            .owner = owner,
                            .returned = table_new()};
    TAILQ_INIT(&loans->all);
    return loans;
}

void loans_begin(struct loans *loans, struct dialer *dialer, const char *obstacle)
{
    loans->dialer = dialer;
    loans->obstacle = dialer ? NULL : alloc_text(obstacle);
    for (struct kept_loan *at = TAILQ_FIRST(&loans->all); at; at = TAILQ_NEXT(at, siblings))
        begin_loan(at);
}

bool loans_are_logging_in(const struct loans *loans)
{
    return loans->opening;
}

void loans_free(struct loans *loans)
{
    if (!loans)
        return;
    struct kept_loan *next = NULL;
    for (struct kept_loan *loan = TAILQ_FIRST(&loans->all); loan; loan = next) {
        next = TAILQ_NEXT(loan, siblings);
        close_loan(loan);
    }
    table_free(loans->returned, NULL);
    free(loans->obstacle);
    free(loans);
}
