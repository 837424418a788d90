/*
 * The tasks of one round as the dispatcher sees them: which starts next, and what its end means.
 * Either each wanted node has one task, or the steps of a sweep go to whichever node has room.
 */
#ifndef ENGINE_AGENDA_H
#define ENGINE_AGENDA_H

#include "clusrun/engine/sinks.h"
#include "clusrun/model/job.h"

struct agenda {
    const struct agenda_type *type;
};

/* How far a task got. */
enum reach {
    REACH_LOGIN,   /* the sinks do not know of it */
    REACH_STARTED, /* they have had its start */
    REACH_OUTPUT
};

struct agenda_type {
    /* Fills in the node and rank of a task to begin in task->slot, if there is one now. */
    bool (*next)(struct agenda *agenda, uint64_t now, struct task *task);
    /* It is logged in. Completes it, or answers that it is not needed after all. */
    bool (*admit)(struct agenda *agenda, uint64_t now, struct task *task);
    /* Tells the tally and the sinks what they are to know. */
    void (*end)(struct agenda *agenda, uint64_t now, const struct task *task, enum reach reach,
                const struct result *result);
    void (*halt)(struct agenda *agenda);                /* start no more */
    uint64_t (*wake_time)(const struct agenda *agenda); /* or 0 for none */
    /* Nothing runs and nothing will. Tasks that are still logging in are not needed. */
    bool (*is_finished)(const struct agenda *agenda);
    void (*close)(struct agenda *agenda); /* accounts for what never started, and frees it */
};

struct agenda_setup {
    const struct job *job;
    size_t slots; /* tasks at once */
    size_t round;
    struct sinks *sinks;
    struct tally *tally;
};

struct agenda *agenda_of_nodes(struct agenda_setup setup);
struct agenda *agenda_of_steps(struct agenda_setup setup);

size_t agenda_slots_for_steps(const struct job *job); /* the most that its sweep can use */

#endif
