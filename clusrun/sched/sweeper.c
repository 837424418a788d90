#include "clusrun/sched/sweeper.h"

#include "common/alloc.h"
#include "common/clock.h"
#include "common/number.h"

#include <stdlib.h>

enum {
    /* On one node. Four share a connection, so that is well below sshd's ten logins at once. */
    MOST_WAITING_SLOTS = 16,
    MOST_FIRST_LOGINS = 256 /* on all nodes */
};

/* The members from `capacity` to `waiting` count slots. */
struct node_load {
    size_t capacity;
    size_t limit;     /* below the capacity after a fault; 0 when the node has dropped out */
    size_t connected; /* the most that were busy at once, for which it keeps connections */
    size_t busy;
    size_t waiting; /* of the busy ones, for their login */
    bool has_logged_in;
    bool is_out;         /* it has dropped out, and has not run an index since */
    uint64_t retry_time; /* when the limit goes back to the capacity, or 0 */
};

enum slot_state {
    SLOT_IDLE,
    SLOT_WAITING,
    SLOT_RUNNING
};

struct sweep_slot {
    enum slot_state state;
    bool is_first_login;
    size_t rank;
    size_t position;
    uint64_t login_began;
};

struct sweeper {
    const struct round *round;
    struct scheduler *scheduler; /* which counts a returned index as still running */
    size_t next_position;
    size_t *returned; /* positions that were given to a slot, and did not run there */
    size_t returned_count;

    struct node_load *nodes; /* by rank */
    size_t node_count;
    size_t next_rank;
    size_t nodes_in_use; /* that keep connections */
    size_t nodes_left;   /* that have not dropped out */

    struct sweep_slot *slots;
    size_t slot_count;
    size_t connected;
    size_t waiting;
    size_t first_logins;
    size_t running;
    uint64_t last_asked; /* the time of the last sweeper_next_node */
};

static size_t capacity_of(const struct targets *targets, const struct round *round, size_t rank)
{
    return round->wanted[rank] ? rollout_node_slots(&round->rollout, &targets->nodes[rank]) : 0;
}

size_t sweeper_useful_slots(const struct targets *targets, const struct round *round)
{
    size_t all = 0;
    size_t most = 0;
    for (size_t rank = 0; rank < targets->count; rank++) {
        size_t capacity = capacity_of(targets, round, rank);
        all += capacity;
        most = capacity > most ? capacity : most;
    }
    size_t nodes = least(targets->count, round->rollout.fanout);
    size_t slots = least(least(all, nodes * most), round_task_count(round, targets) + nodes);
    return slots ? slots : 1;
}

struct sweeper *sweeper_new(const struct targets *targets, const struct round *round, size_t slots,
                            struct scheduler *scheduler)
{
    struct sweeper *sweeper = alloc_zeroed(1, sizeof *sweeper);
    *sweeper = (struct sweeper){
        .round = round,
        .scheduler = scheduler,
        .returned = alloc_zeroed(slots, sizeof(size_t)),
        .nodes = alloc_zeroed(targets->count, sizeof(struct node_load)),
        .node_count = targets->count,
        .slots = alloc_zeroed(slots, sizeof(struct sweep_slot)),
        .slot_count = slots,
    };
    for (size_t rank = 0; rank < targets->count; rank++) {
        struct node_load *node = &sweeper->nodes[rank];
        node->capacity = node->limit = capacity_of(targets, round, rank);
        sweeper->nodes_left += node->capacity > 0;
    }
    return sweeper;
}

void sweeper_free(struct sweeper *sweeper)
{
    free(sweeper->returned);
    free(sweeper->nodes);
    free(sweeper->slots);
    free(sweeper);
}

static size_t indexes_due(const struct sweeper *sweeper, uint64_t now)
{
    return scheduler_halted(sweeper->scheduler)
               ? 0
               : sweeper->returned_count + scheduler_due(sweeper->scheduler, now);
}

/* Each login under way has an index reserved for it, for SWEEPER_PATIENCE_MS at most. */
static bool has_unreserved_index(const struct sweeper *sweeper, uint64_t now)
{
    size_t due = indexes_due(sweeper, now);
    if (!due || due > sweeper->waiting)
        return due > 0;
    size_t reserved = 0;
    for (size_t i = 0; i < sweeper->slot_count && reserved < due; i++)
        reserved += sweeper->slots[i].state == SLOT_WAITING &&
                    now < sweeper->slots[i].login_began + SWEEPER_PATIENCE_MS;
    return due > reserved;
}

static bool has_room(struct sweeper *sweeper, struct node_load *node, uint64_t now)
{
    /* Only while some index runs, or nodes that fail in turn would be retried for ever. */
    if (node->retry_time && now >= node->retry_time && sweeper->running) {
        sweeper->nodes_left += !node->limit;
        node->limit = node->capacity;
        node->retry_time = 0;
    }
    if (node->busy >= node->limit)
        return false;
    if (node->has_logged_in ? node->waiting >= MOST_WAITING_SLOTS
                            : node->busy || sweeper->first_logins >= MOST_FIRST_LOGINS)
        return false;
    return node->busy < node->connected ||
           (sweeper->connected < sweeper->slot_count &&
            (node->connected || sweeper->nodes_in_use < sweeper->round->rollout.fanout));
}

static void set_connected(struct sweeper *sweeper, struct node_load *node, size_t slots)
{
    sweeper->nodes_in_use = sweeper->nodes_in_use - (node->connected > 0) + (slots > 0);
    sweeper->connected = sweeper->connected - node->connected + slots;
    node->connected = slots;
}

bool sweeper_next_node(struct sweeper *sweeper, uint64_t now, size_t slot, size_t *rank)
{
    sweeper->last_asked = now;
    if (!has_unreserved_index(sweeper, now))
        return false;
    for (size_t tried = 0; tried < sweeper->node_count; tried++) {
        *rank = sweeper->next_rank;
        sweeper->next_rank = *rank + 1 < sweeper->node_count ? *rank + 1 : 0;
        struct node_load *node = &sweeper->nodes[*rank];
        if (!has_room(sweeper, node, now))
            continue;
        if (++node->busy > node->connected)
            set_connected(sweeper, node, node->busy);
        node->waiting++;
        sweeper->waiting++;
        sweeper->first_logins += !node->has_logged_in;
        sweeper->slots[slot] =
            (struct sweep_slot){SLOT_WAITING, !node->has_logged_in, *rank, 0, now};
        return true;
    }
    return false;
}

static void stop_waiting(struct sweeper *sweeper, struct sweep_slot *slot)
{
    sweeper->nodes[slot->rank].waiting--;
    sweeper->waiting--;
    sweeper->first_logins -= slot->is_first_login;
    slot->state = SLOT_IDLE;
}

bool sweeper_next_index(struct sweeper *sweeper, uint64_t now, size_t slot, size_t *position)
{
    struct sweep_slot *at = &sweeper->slots[slot];
    stop_waiting(sweeper, at);
    sweeper->nodes[at->rank].has_logged_in = true;
    if (!indexes_due(sweeper, now))
        return false;
    if (sweeper->returned_count) {
        at->position = sweeper->returned[--sweeper->returned_count];
    } else {
        MUST(!scheduler_start(sweeper->scheduler, now));
        while (round_omits(sweeper->round, sweeper->next_position))
            sweeper->next_position++;
        at->position = sweeper->next_position++;
    }
    at->state = SLOT_RUNNING;
    sweeper->running++;
    *position = at->position;
    return true;
}

/* Tasks that still run on the node go on, since it may only have refused one login too many. */
static bool drop_idle_slots(struct sweeper *sweeper, struct node_load *node, enum state state,
                            uint64_t now)
{
    node->limit = least(node->limit, node->busy);
    set_connected(sweeper, node, least(node->connected, node->limit));
    node->retry_time = state == STATE_UNREACHABLE ? now + SWEEPER_RETRY_MS : 0;
    if (node->limit)
        return false;
    bool was_in = !node->is_out;
    sweeper->nodes_left--;
    node->has_logged_in = false;
    node->is_out = true;
    return was_in;
}

bool sweeper_end(struct sweeper *sweeper, uint64_t now, size_t slot, bool has_run, enum state state)
{
    struct sweep_slot *at = &sweeper->slots[slot];
    struct node_load *node = &sweeper->nodes[at->rank];
    if (at->state == SLOT_WAITING)
        stop_waiting(sweeper, at);
    if (at->state == SLOT_RUNNING) {
        sweeper->running--;
        node->is_out &= !has_run;
        if (has_run)
            scheduler_done(sweeper->scheduler, state == STATE_OK, now);
        else
            sweeper->returned[sweeper->returned_count++] = at->position;
    }
    at->state = SLOT_IDLE;
    node->busy--;
    bool is_fault = state == STATE_UNREACHABLE || state == STATE_UNTRUSTED || state == STATE_DENIED;
    return is_fault && drop_idle_slots(sweeper, node, state, now);
}

/* Times that have passed do not count. */
static uint64_t sooner(const struct sweeper *sweeper, uint64_t known, uint64_t other)
{
    return other > sweeper->last_asked ? clock_sooner(known, other) : known;
}

uint64_t sweeper_wake_time(const struct sweeper *sweeper)
{
    uint64_t time = sooner(sweeper, 0, scheduler_pause_end(sweeper->scheduler));
    for (size_t i = 0; sweeper->waiting && i < sweeper->slot_count; i++)
        if (sweeper->slots[i].state == SLOT_WAITING)
            time = sooner(sweeper, time, sweeper->slots[i].login_began + SWEEPER_PATIENCE_MS);
    for (size_t rank = 0; rank < sweeper->node_count; rank++)
        time = sooner(sweeper, time, sweeper->nodes[rank].retry_time);
    return time;
}

bool sweeper_is_finished(const struct sweeper *sweeper)
{
    return !sweeper->running && (scheduler_halted(sweeper->scheduler) ||
                                 scheduler_is_finished(sweeper->scheduler) || !sweeper->nodes_left);
}
