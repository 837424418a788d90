#include "clusrun/sched/sweeper.h"

#include "common/alloc.h"
#include "common/number.h"

#include <stdlib.h>

enum {
    /* Four to a connection, so well below the ten logins at once that sshd allows. */
    MOST_WAITING_SEATS = 16,
    MOST_FIRST_LOGINS = 256
};

struct host {
    size_t seats;
    size_t limit; /* fewer than its seats after a fault; 0 when it has dropped out */
    size_t held;  /* seats that it has used, and so has connections for */
    size_t busy;
    size_t waiting; /* of the busy ones, for their login */
    bool is_proven; /* it has let us in */
    bool is_out;
    uint64_t retry_time; /* when it gets all its seats back, or 0 */
};

enum slot_state {
    SLOT_FREE,
    SLOT_WAITING,
    SLOT_UNNEEDED,
    SLOT_RUNNING
};

struct slot {
    enum slot_state state;
    bool is_first_login;
    size_t node;
    size_t step;
    uint64_t offered;
};

struct sweeper {
    struct scheduler *scheduler; /* to which a step that came back is still running */
    size_t step_count;
    size_t *returned;
    size_t returned_count;

    struct host *hosts;
    size_t host_count;
    size_t cursor;
    size_t fanout;
    size_t hosts_in_use;
    size_t hosts_left;

    struct slot *slots;
    size_t slot_count;
    size_t held;
    size_t waiting;
    size_t first_logins;
    size_t running;
    uint64_t last_look;
};

size_t sweeper_useful_slots(const struct sweeper_plan *plan)
{
    size_t all = 0;
    size_t most = 0;
    for (size_t node = 0; node < plan->node_count; node++) {
        all += plan->seats[node];
        most = plan->seats[node] > most ? plan->seats[node] : most;
    }
    size_t nodes = least(plan->node_count, plan->rollout->fanout);
    size_t slots = least(least(all, nodes * most), plan->step_count + nodes);
    return slots ? slots : 1;
}

struct sweeper *sweeper_new(const struct sweeper_plan *plan)
{
    struct rollout rollout = *plan->rollout;
    rollout.fanout = plan->slots;
    struct sweeper *sweeper = alloc_zeroed(1, sizeof *sweeper);
    *sweeper = (struct sweeper){
        .scheduler = scheduler_new(&rollout, plan->step_count),
        .step_count = plan->step_count,
        .returned = alloc_zeroed(plan->slots, sizeof(size_t)),
        .hosts = alloc_zeroed(plan->node_count, sizeof(struct host)),
        .host_count = plan->node_count,
        .fanout = plan->rollout->fanout,
        .slots = alloc_zeroed(plan->slots, sizeof(struct slot)),
        .slot_count = plan->slots,
    };
    for (size_t node = 0; node < plan->node_count; node++) {
        sweeper->hosts[node].seats = sweeper->hosts[node].limit = plan->seats[node];
        sweeper->hosts_left += plan->seats[node] > 0;
    }
    return sweeper;
}

void sweeper_free(struct sweeper *sweeper)
{
    scheduler_free(sweeper->scheduler);
    free(sweeper->returned);
    free(sweeper->hosts);
    free(sweeper->slots);
    free(sweeper);
}

static size_t steps_due(const struct sweeper *sweeper, uint64_t now)
{
    return scheduler_halted(sweeper->scheduler)
               ? 0
               : sweeper->returned_count + scheduler_due(sweeper->scheduler, now);
}

/* Each login under way has a step set aside for it, until it has kept the others waiting. */
static bool has_step_to_spare(const struct sweeper *sweeper, uint64_t now)
{
    size_t due = steps_due(sweeper, now);
    if (!due || due > sweeper->waiting)
        return due > 0;
    size_t promised = 0;
    for (size_t i = 0; i < sweeper->slot_count && promised < due; i++)
        promised += sweeper->slots[i].state == SLOT_WAITING &&
                    now < sweeper->slots[i].offered + SWEEPER_PATIENCE_MS;
    return due > promised;
}

static bool has_room(struct sweeper *sweeper, struct host *host, uint64_t now)
{
    /* With none at work, nodes that take turns at failing would keep the sweep alive for ever. */
    if (host->retry_time && now >= host->retry_time && sweeper->running) {
        sweeper->hosts_left += !host->limit;
        host->limit = host->seats;
        host->retry_time = 0;
    }
    if (host->busy >= host->limit)
        return false;
    if (host->is_proven ? host->waiting >= MOST_WAITING_SEATS
                        : host->busy || sweeper->first_logins >= MOST_FIRST_LOGINS)
        return false;
    return host->busy < host->held || (sweeper->held < sweeper->slot_count &&
                                       (host->held || sweeper->hosts_in_use < sweeper->fanout));
}

static void hold_seats(struct sweeper *sweeper, struct host *host, size_t seats)
{
    sweeper->hosts_in_use = sweeper->hosts_in_use - (host->held > 0) + (seats > 0);
    sweeper->held = sweeper->held - host->held + seats;
    host->held = seats;
}

bool sweeper_offer(struct sweeper *sweeper, uint64_t now, size_t slot, size_t *node)
{
    sweeper->last_look = now;
    if (!has_step_to_spare(sweeper, now))
        return false;
    for (size_t tried = 0; tried < sweeper->host_count; tried++) {
        *node = sweeper->cursor;
        sweeper->cursor = *node + 1 < sweeper->host_count ? *node + 1 : 0;
        struct host *host = &sweeper->hosts[*node];
        if (!has_room(sweeper, host, now))
            continue;
        if (++host->busy > host->held)
            hold_seats(sweeper, host, host->busy);
        host->waiting++;
        sweeper->waiting++;
        sweeper->first_logins += !host->is_proven;
        sweeper->slots[slot] = (struct slot){SLOT_WAITING, !host->is_proven, *node, 0, now};
        return true;
    }
    return false;
}

static void stop_waiting(struct sweeper *sweeper, struct slot *slot)
{
    sweeper->hosts[slot->node].waiting--;
    sweeper->waiting--;
    sweeper->first_logins -= slot->is_first_login;
    slot->state = SLOT_UNNEEDED;
}

bool sweeper_assign(struct sweeper *sweeper, uint64_t now, size_t slot, size_t *step)
{
    struct slot *at = &sweeper->slots[slot];
    stop_waiting(sweeper, at);
    sweeper->hosts[at->node].is_proven = true;
    if (!steps_due(sweeper, now))
        return false;
    if (sweeper->returned_count)
        at->step = sweeper->returned[--sweeper->returned_count];
    else
        MUST(!scheduler_next(sweeper->scheduler, now, &at->step));
    at->state = SLOT_RUNNING;
    sweeper->running++;
    *step = at->step;
    return true;
}

/* What still runs there may go on, as when only one more login was refused. */
static bool take_seats(struct sweeper *sweeper, struct host *host, enum node_fault fault,
                       uint64_t now)
{
    host->limit = least(host->limit, host->busy);
    hold_seats(sweeper, host, least(host->held, host->limit));
    host->retry_time = fault == FAULT_PASSING ? now + SWEEPER_RETRY_MS : 0;
    if (host->limit)
        return false;
    bool is_news = !host->is_out;
    sweeper->hosts_left--;
    host->is_proven = false;
    host->is_out = true;
    return is_news;
}

bool sweeper_end(struct sweeper *sweeper, uint64_t now, size_t slot, enum step_end end,
                 enum node_fault fault)
{
    struct slot *at = &sweeper->slots[slot];
    struct host *host = &sweeper->hosts[at->node];
    if (at->state == SLOT_WAITING)
        stop_waiting(sweeper, at);
    if (at->state == SLOT_RUNNING) {
        sweeper->running--;
        host->is_out &= end == STEP_UNSTARTED;
        if (end == STEP_UNSTARTED)
            sweeper->returned[sweeper->returned_count++] = at->step;
        else
            scheduler_done(sweeper->scheduler, at->step, end == STEP_OK, now);
    }
    at->state = SLOT_FREE;
    host->busy--;
    return fault != FAULT_NONE && take_seats(sweeper, host, fault, now);
}

void sweeper_halt(struct sweeper *sweeper)
{
    scheduler_halt(sweeper->scheduler);
}

enum halt sweeper_halted(const struct sweeper *sweeper)
{
    return scheduler_halted(sweeper->scheduler);
}

static uint64_t sooner(const struct sweeper *sweeper, uint64_t known, uint64_t other)
{
    return other > sweeper->last_look && (!known || other < known) ? other : known;
}

uint64_t sweeper_wake_time(const struct sweeper *sweeper)
{
    uint64_t time = sooner(sweeper, 0, scheduler_pause_end(sweeper->scheduler));
    for (size_t i = 0; sweeper->waiting && i < sweeper->slot_count; i++)
        if (sweeper->slots[i].state == SLOT_WAITING)
            time = sooner(sweeper, time, sweeper->slots[i].offered + SWEEPER_PATIENCE_MS);
    for (size_t node = 0; node < sweeper->host_count; node++)
        time = sooner(sweeper, time, sweeper->hosts[node].retry_time);
    return time;
}

bool sweeper_is_finished(const struct sweeper *sweeper)
{
    return !sweeper->running && (scheduler_halted(sweeper->scheduler) ||
                                 scheduler_is_finished(sweeper->scheduler) || !sweeper->hosts_left);
}
