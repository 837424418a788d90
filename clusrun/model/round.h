/*
 * One action on some of a run's targets, under rolling rules. Most runs have one round; --every,
 * `shell` and `tune` have many. It is only read while it lasts, so threads share it.
 */
#ifndef MODEL_ROUND_H
#define MODEL_ROUND_H

#include "clusrun/model/result.h"
#include "clusrun/model/sweep.h"
#include "clusrun/model/targets.h"

enum {
    DEFAULT_FANOUT = 256
};

/* A number of tasks, given outright or as a percentage of those to run. */
struct amount {
    bool given;
    bool percent;
    size_t value;
};

/* How many tasks run at once, and when the round stops early. */
struct rollout {
    size_t fanout;
    size_t canary;
    struct amount batch;
    uint64_t pause;             /* milliseconds */
    struct amount max_failures; /* one more than this stops the round */
};

struct action;

/* A plain value that borrows all it points to. */
struct round {
    const char *run_id;
    size_t number; /* from 1 where one record takes round after round; else 0 */
    const struct action *action;
    const bool *wanted; /* by rank: the targets that take part */
    const struct result
        *earlier; /* by rank: results of an earlier try, or NULL if there are none */
    struct sweep sweep;
    struct rollout rollout;
};

/* What cut a round short, if anything. How the nodes fared is in the tally. */
struct round_end {
    int signal;        /* the signal that stopped it (SIGPIPE for a closed stdout), or 0 */
    bool store_failed; /* output or record could not be stored; the cause was shown */
};

size_t round_node_count(const struct round *round, const struct targets *targets);
size_t round_task_count(const struct round *round, const struct targets *targets);
const char *round_task_noun(const struct round *round); /* what messages call a task */

#endif
