#include "clusrun/engine/pool.h"

#include "common/alloc.h"
#include "common/number.h"
#include "common/timer.h"

#include <stdlib.h>
#include <sys/queue.h>

enum {
    DEFAULT_SESSIONS = 10, /* sshd's MaxSessions */
    SPARE_SESSIONS = 2, /* one that is still closing, and one that the link opens to listen with */
    GRACE_MS = 1000,    /* for a node that timed out the last time */
};

enum phase {
    PHASE_OPENING,
    PHASE_OPEN,
    PHASE_FAILED
};

/* One connection. */
struct line {
    LIST_ENTRY(line) siblings;
    struct pool *pool;
    struct dock *dock; /* NULL unless it is there to be lent */
    struct connection *connection;
    enum phase phase;
    uint64_t begun;
    enum state failed_as;
    char *cause;
    LIST_HEAD(, lease) leases;
    size_t lease_count;
};

/* What is kept of one node. */
struct dock {
    LIST_HEAD(, line) lines;
    size_t tasks_per_line; /* 0 until it is first needed */
    char *slow_failure;    /* the cause, if its last login failed and was slow to */
};

struct pool {
    uv_loop_t *loop;
    struct dialer *dialer;
    struct dock *docks; /* by rank */
    size_t kept;
    size_t sessions_per_task;
    bool has_rounds;
};

struct lease {
    LIST_ENTRY(lease) siblings;
    struct line *line;
    struct timer *timer;
    bool was_open;
    bool was_shared;
    char *earlier_failure;
    const struct link_events *events;
    void *owner;
};

struct pool *pool_new(uv_loop_t *loop, struct dialer *dialer, size_t kept, size_t sessions,
                      bool has_rounds)
{
    struct pool *pool = alloc_zeroed(1, sizeof *pool);
    *pool = (struct pool){loop, dialer,   alloc_zeroed(kept, sizeof *pool->docks),
                          kept, sessions, has_rounds};
    return pool;
}

struct dialer *pool_dialer(const struct pool *pool)
{
    return pool->dialer;
}

static void undock(struct line *line)
{
    if (line->dock)
        LIST_REMOVE(line, siblings);
    line->dock = NULL;
}

static void close_if_unused(struct line *line)
{
    if (line->dock || line->lease_count)
        return;
    connection_close(line->connection);
    free(line->cause);
    free(line);
}

void pool_close(struct pool *pool)
{
    for (size_t rank = 0; rank < pool->kept; rank++) {
        for (struct line *line = LIST_FIRST(&pool->docks[rank].lines), *next; line; line = next) {
            next = LIST_NEXT(line, siblings);
            undock(line);
            close_if_unused(line);
        }
        free(pool->docks[rank].slow_failure);
    }
    free(pool->docks);
    free(pool);
}

static void tell_owner(void *self)
{
    struct lease *lease = self;
    const struct line *line = lease->line;
    struct link_failure failure = {.state = STATE_UNREACHABLE, .cause = lease->earlier_failure};
    if (line->phase == PHASE_FAILED)
        failure = (struct link_failure){.state = line->failed_as, .cause = line->cause};
    if (line->phase == PHASE_OPEN)
        lease->events->opened(lease->owner);
    else
        lease->events->failed(lease->owner, &failure);
}

static void settle(struct line *line, enum phase phase)
{
    line->phase = phase;
    for (struct lease *at = LIST_FIRST(&line->leases); at; at = LIST_NEXT(at, siblings))
        timer_set(at->timer, 0, tell_owner);
    if (!line->dock)
        return;
    bool was_slow = phase == PHASE_FAILED && line->failed_as == STATE_UNREACHABLE &&
                    uv_now(line->pool->loop) - line->begun >= GRACE_MS;
    free(line->dock->slow_failure);
    line->dock->slow_failure = was_slow ? alloc_text(line->cause) : NULL;
}

static void on_opened(void *self)
{
    settle(self, PHASE_OPEN);
}

static void on_failed(void *self, const struct link_failure *failure)
{
    struct line *line = self;
    line->failed_as = failure->state;
    line->cause = alloc_text(failure->cause);
    settle(line, PHASE_FAILED);
    undock(line);
    close_if_unused(line);
}

static struct line *open_line(struct pool *pool, struct dock *dock, const struct node *node)
{
    static const struct link_events events = {on_opened, on_failed};
    struct line *line = alloc_zeroed(1, sizeof *line);
    *line = (struct line){.pool = pool, .dock = dock, .begun = uv_now(pool->loop)};
    line->connection = connection_open(pool->dialer, node, &events, line);
    if (dock)
        LIST_INSERT_HEAD(&dock->lines, line, siblings);
    return line;
}

static size_t tasks_per_line(const struct node *node, size_t sessions_per_task)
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

static struct line *find_room(struct dock *dock, enum lease_want want)
{
    struct line *found = NULL; /* the last is the oldest, and the likeliest to be open */
    for (struct line *line = LIST_FIRST(&dock->lines); line; line = LIST_NEXT(line, siblings))
        if (line->lease_count < dock->tasks_per_line &&
            (want == LEASE_ANY || line->phase == PHASE_OPENING))
            found = line;
    return found;
}

static void join(struct lease *lease, struct line *line)
{
    lease->line = line;
    lease->was_open = line->phase == PHASE_OPEN;
    lease->was_shared = line->lease_count++ > 0;
    if (lease->was_shared)
        LIST_FIRST(&line->leases)->was_shared = true; /* the others know already */
    LIST_INSERT_HEAD(&line->leases, lease, siblings);
}

struct lease *lease_start(struct pool *pool, const struct task *task, enum lease_want want,
                          const struct link_events *events, void *owner)
{
    struct lease *lease = alloc_zeroed(1, sizeof *lease);
    *lease =
        (struct lease){.timer = timer_new(pool->loop, lease), .events = events, .owner = owner};
    struct dock *dock = task->rank < pool->kept ? &pool->docks[task->rank] : NULL;
    if (dock && want == LEASE_ALONE)
        dock->tasks_per_line = 1;
    else if (dock && !dock->tasks_per_line)
        dock->tasks_per_line = tasks_per_line(task->node, pool->sessions_per_task);
    struct line *line = dock ? find_room(dock, want) : NULL;
    join(lease, line ? line : open_line(pool, dock, task->node));

    if (lease->was_open) {
        timer_set(lease->timer, 0, tell_owner);
    } else if (dock && dock->slow_failure && pool->has_rounds) {
        uint64_t waited = uv_now(pool->loop) - lease->line->begun;
        lease->earlier_failure = alloc_text(dock->slow_failure);
        timer_set(lease->timer, waited < GRACE_MS ? GRACE_MS - waited : 0, tell_owner);
    }
    return lease;
}

struct connection *lease_connection(const struct lease *lease)
{
    return lease->line->connection;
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
void lease_spoil(struct lease *lease)
{
    struct dock *dock = lease->line->dock;
    undock(lease->line);
    for (struct line *line = dock ? LIST_FIRST(&dock->lines) : NULL, *next; line; line = next) {
        next = LIST_NEXT(line, siblings);
        if (!line->lease_count) {
            undock(line);
            close_if_unused(line);
        }
    }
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
    struct line *line = lease->line;
    LIST_REMOVE(lease, siblings);
    line->lease_count--;
    /* A login that was called off must not go on to ask for a password. */
    if (line->phase == PHASE_OPENING && !line->lease_count && !lease->earlier_failure)
        undock(line);
    close_if_unused(line);
    timer_free_then(lease->timer, release);
}
