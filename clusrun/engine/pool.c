#include "clusrun/engine/pool.h"

#include "common/alloc.h"
#include "common/number.h"
#include "common/timer.h"

#include <stdlib.h>
#include <sys/queue.h>

enum {
    DEFAULT_SESSIONS = 10, /* sshd's MaxSessions */
    SPARE_SESSIONS = 2, /* one that is still closing, and one that the link opens to listen with */
    SLOW_LOGIN_MS = 1000,
};

enum login_phase {
    PHASE_OPENING,
    PHASE_OPEN,
    PHASE_FAILED
};

struct pool_entry {
    LIST_ENTRY(pool_entry) siblings;
    struct pool *pool;
    struct kept_node *kept; /* NULL if later leases are not to get it */
    struct connection *connection;
    enum login_phase phase;
    uint64_t begun;
    enum state failed_as;
    char *cause;
    LIST_HEAD(, lease) leases;
    size_t lease_count;
};

struct kept_node {
    LIST_HEAD(, pool_entry) entries;
    size_t tasks_per_connection; /* 0 until it is first needed */
    char *slow_failure;          /* the cause, if its last login failed and was slow to */
};

struct pool {
    uv_loop_t *loop;
    struct dialer *dialer;
    struct kept_node *nodes; /* by rank */
    size_t node_count;
    size_t sessions_per_task;
    bool has_rounds;
};

struct lease {
    LIST_ENTRY(lease) siblings;
    struct pool_entry *entry;
    struct timer *timer;
    bool was_open;
    bool was_shared;
    char *earlier_failure; /* what to fail with if the login is slow again */
    const struct link_events *events;
    void *owner;
};

struct pool *pool_new(uv_loop_t *loop, struct dialer *dialer, size_t kept, size_t sessions,
                      bool has_rounds)
{
    struct pool *pool = alloc_zeroed(1, sizeof *pool);
    *pool = (struct pool){loop, dialer,   alloc_zeroed(kept, sizeof *pool->nodes),
                          kept, sessions, has_rounds};
    return pool;
}

static void stop_keeping(struct pool_entry *entry)
{
    if (entry->kept)
        LIST_REMOVE(entry, siblings);
    entry->kept = NULL;
}

static void close_if_unused(struct pool_entry *entry)
{
    if (entry->kept || entry->lease_count)
        return;
    connection_close(entry->connection);
    free(entry->cause);
    free(entry);
}

static void close_idle(struct kept_node *kept)
{
    for (struct pool_entry *entry = LIST_FIRST(&kept->entries), *next; entry; entry = next) {
        next = LIST_NEXT(entry, siblings);
        if (!entry->lease_count) {
            stop_keeping(entry);
            close_if_unused(entry);
        }
    }
}

void pool_close(struct pool *pool)
{
    for (size_t rank = 0; rank < pool->node_count; rank++) {
        close_idle(&pool->nodes[rank]);
        free(pool->nodes[rank].slow_failure);
    }
    free(pool->nodes);
    free(pool);
}

static void tell_owner(void *self)
{
    struct lease *lease = self;
    const struct pool_entry *entry = lease->entry;
    struct link_failure failure = {.state = STATE_UNREACHABLE, .cause = lease->earlier_failure};
    if (entry->phase == PHASE_FAILED)
        failure = (struct link_failure){.state = entry->failed_as, .cause = entry->cause};
    if (entry->phase == PHASE_OPEN)
        lease->events->opened(lease->owner);
    else
        lease->events->failed(lease->owner, &failure);
}

static void end_login(struct pool_entry *entry, enum login_phase phase)
{
    entry->phase = phase;
    for (struct lease *at = LIST_FIRST(&entry->leases); at; at = LIST_NEXT(at, siblings))
        timer_set(at->timer, 0, tell_owner);
    if (!entry->kept)
        return;
    bool was_slow = phase == PHASE_FAILED && entry->failed_as == STATE_UNREACHABLE &&
                    uv_now(entry->pool->loop) - entry->begun >= SLOW_LOGIN_MS;
    alloc_replace(&entry->kept->slow_failure, was_slow ? alloc_text(entry->cause) : NULL);
}

static void on_opened(void *self)
{
    end_login(self, PHASE_OPEN);
}

static void on_failed(void *self, const struct link_failure *failure)
{
    struct pool_entry *entry = self;
    entry->failed_as = failure->state;
    entry->cause = alloc_text(failure->cause);
    end_login(entry, PHASE_FAILED);
    stop_keeping(entry);
    close_if_unused(entry);
}

static struct pool_entry *open_entry(struct pool *pool, struct kept_node *kept,
                                     const struct node *node)
{
    static const struct link_events events = {on_opened, on_failed};
    struct pool_entry *entry = alloc_zeroed(1, sizeof *entry);
    *entry = (struct pool_entry){.pool = pool, .kept = kept, .begun = uv_now(pool->loop)};
    entry->connection = connection_open(pool->dialer, node, &events, entry);
    if (kept)
        LIST_INSERT_HEAD(&kept->entries, entry, siblings);
    return entry;
}

static size_t tasks_per_connection(const struct node *node, size_t sessions_per_task)
{
    const char *stated = node_attribute(node, "max_sessions");
    uint64_t sessions = DEFAULT_SESSIONS;
    struct error ignored;
    if (stated && !number_parse(stated, 0, UINT16_MAX, &sessions, &ignored))
        return 1;
    return sessions < SPARE_SESSIONS + sessions_per_task
               ? 1
               : (size_t)(sessions - SPARE_SESSIONS) / sessions_per_task;
}

/* A connection that can take one more task, or NULL. */
static struct pool_entry *find_room(struct kept_node *kept, enum lease_want want)
{
    struct pool_entry *found = NULL; /* the last is the oldest, and the likeliest to be open */
    for (struct pool_entry *entry = LIST_FIRST(&kept->entries); entry;
         entry = LIST_NEXT(entry, siblings))
        if (entry->lease_count < kept->tasks_per_connection &&
            (want == LEASE_ANY || entry->phase == PHASE_OPENING))
            found = entry;
    return found;
}

static void attach(struct lease *lease, struct pool_entry *entry)
{
    lease->entry = entry;
    lease->was_open = entry->phase == PHASE_OPEN;
    lease->was_shared = entry->lease_count++ > 0;
    if (lease->was_shared)
        LIST_FIRST(&entry->leases)->was_shared = true; /* the others know already */
    LIST_INSERT_HEAD(&entry->leases, lease, siblings);
}

struct lease *lease_start(struct pool *pool, const struct task *task, enum lease_want want,
                          const struct link_events *events, void *owner)
{
    struct lease *lease = alloc_zeroed(1, sizeof *lease);
    *lease =
        (struct lease){.timer = timer_new(pool->loop, lease), .events = events, .owner = owner};
    struct kept_node *kept = task->rank < pool->node_count ? &pool->nodes[task->rank] : NULL;
    if (kept && want == LEASE_ALONE)
        kept->tasks_per_connection = 1;
    else if (kept && !kept->tasks_per_connection)
        kept->tasks_per_connection = tasks_per_connection(task->node, pool->sessions_per_task);
    struct pool_entry *entry = kept ? find_room(kept, want) : NULL;
    attach(lease, entry ? entry : open_entry(pool, kept, task->node));

    if (lease->was_open) {
        timer_set(lease->timer, 0, tell_owner);
    } else if (kept && kept->slow_failure && pool->has_rounds) {
        uint64_t waited = uv_now(pool->loop) - lease->entry->begun;
        lease->earlier_failure = alloc_text(kept->slow_failure);
        timer_set(lease->timer, waited < SLOW_LOGIN_MS ? SLOW_LOGIN_MS - waited : 0, tell_owner);
    }
    return lease;
}

struct connection *lease_connection(const struct lease *lease)
{
    return lease->entry->connection;
}

bool lease_was_open(const struct lease *lease)
{
    return lease->was_open;
}

bool lease_was_shared(const struct lease *lease)
{
    return lease->was_shared;
}

/* What broke one connection has most likely broken the node's idle ones too. */
void lease_retire_connection(struct lease *lease)
{
    struct kept_node *kept = lease->entry->kept;
    stop_keeping(lease->entry);
    if (kept)
        close_idle(kept);
}

static void release(void *self)
{
    struct lease *lease = self;
    free(lease->earlier_failure);
    free(lease);
}

void lease_end(struct lease *lease)
{
    if (!lease)
        return;
    struct pool_entry *entry = lease->entry;
    LIST_REMOVE(lease, siblings);
    entry->lease_count--;
    /* A login that was called off must not go on to ask for a password. */
    if (entry->phase == PHASE_OPENING && !entry->lease_count && !lease->earlier_failure)
        stop_keeping(entry);
    close_if_unused(entry);
    timer_free_then(lease->timer, release);
}
