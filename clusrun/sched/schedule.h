/*
 * The tasks of one round as the dispatcher sees them: which starts next, and what its end means.
 * Either each wanted node has one task, or the steps of a sweep go to whichever node has room.
 */
#ifndef SCHED_SCHEDULE_H
#define SCHED_SCHEDULE_H

#include "clusrun/model/round.h"
#include "clusrun/model/sinks.h"
#include "clusrun/model/targets.h"

struct schedule {
    const struct schedule_type *type;
};

/* How far a task got. */
enum reach {
    REACH_LOGIN,   /* the sinks do not know of it */
    REACH_STARTED, /* they have had its start */
    REACH_OUTPUT
};

struct schedule_type {
    /* Fills in the node and rank of a task to begin in task->slot, if there is one now. */
    bool (*next)(struct schedule *schedule, uint64_t now, struct task *task);
    /* It is logged in. Completes it, or answers that it is not needed after all. */
    bool (*admit)(struct schedule *schedule, uint64_t now, struct task *task);
    /* Tells the tally and the sinks what they are to know. */
    void (*end)(struct schedule *schedule, uint64_t now, const struct task *task, enum reach reach,
                const struct result *result);
    void (*halt)(struct schedule *schedule);                /* start no more */
    uint64_t (*wake_time)(const struct schedule *schedule); /* or 0 for none */
    /* Nothing runs and nothing will. Tasks that are still logging in are not needed. */
    bool (*is_finished)(const struct schedule *schedule);
    void (*close)(struct schedule *schedule); /* accounts for what never started, and frees it */
};

struct schedule_setup {
    const struct targets *targets;
    const struct round *round;
    size_t slots; /* tasks at once */
    struct sinks *sinks;
    struct tally *tally;
};

/* What a round can make use of. */
struct schedule_needs {
    size_t slots;
    bool
        shares_connections; /* a node gets task after task, and never more connections than slots */
};

/* With `all_nodes`, later rounds may want targets that this one does not. */
struct schedule_needs schedule_needs(const struct targets *targets, const struct round *round,
                                     bool all_nodes);

struct schedule *schedule_new(struct schedule_setup setup);

/* The two kinds, for schedule.c. */
struct schedule *schedule_of_nodes(struct schedule_setup setup);
struct schedule *schedule_of_sweep(struct schedule_setup setup);
size_t schedule_sweep_slots(const struct targets *targets, const struct round *round);

#endif
