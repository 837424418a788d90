/*
 * One action on some of a run's targets, under rolling rules. Most runs have one round; --every,
 * `shell` and `tune` have many. It is only read while it lasts, so threads share it.
 */
#ifndef MODEL_ROUND_H
#define MODEL_ROUND_H

#include "clusrun/model/result.h"
#include "clusrun/model/sweep.h"
#include "clusrun/model/targets.h"
#include "common/buffer.h"

enum {
    DEFAULT_FANOUT = 256,
    LIMITED_NAME_SIZE = 129 /* holds any name that attribute_is_name accepts */
};

/* A number of tasks, given outright or as a percentage of those to run. */
struct amount {
    bool given;
    bool percent;
    size_t value;
};

/* At most so many nodes with one value of the attribute may be running or down. */
struct attribute_limit {
    char attribute[LIMITED_NAME_SIZE]; /* in lower case */
    size_t most;
};

/* How many tasks run at once, and when the round stops early. It borrows all it points to. */
struct rollout {
    size_t fanout;
    size_t per_node; /* in a sweep; 0 for each node's cores */
    size_t canary;
    struct amount batch;
    uint64_t pause;             /* milliseconds */
    struct amount max_failures; /* one more than this stops the round */
    struct strlist max_per;     /* each a checked ATTR=N, which rollout_limit reads */
    const char *batch_by;       /* an attribute, or NULL */
};

size_t amount_count(struct amount amount, size_t whole); /* rounded down */

struct attribute_limit rollout_limit(const struct rollout *rollout, size_t index);
bool rollout_has_limits(const struct rollout *rollout); /* --max-per or --batch-by */

/* 0 for none. A pause with neither --batch nor --batch-by makes batches of the fanout. */
size_t rollout_batch_size(const struct rollout *rollout, size_t task_count);

size_t rollout_node_slots(const struct rollout *rollout, const struct node *node); /* in a sweep */

struct action;

/* An index whose spool awaits collection on a node. The result has the index. */
struct uncollected_index {
    size_t rank;
    struct result result;
};

/* A plain value that borrows all it points to. */
struct round {
    const char *run_id;
    size_t number; /* from 1 where one record takes round after round; else 0 */
    const struct action *action;
    const bool *wanted; /* by rank: the targets that take part */
    struct sweep sweep;
    struct rollout rollout;
    bool tells_changes; /* each result says whether its node has changed */
    const bool *down;   /* by rank: left not ok by an earlier try or round. NULL without limits */

    /* What an earlier try leaves to a resumed run. Each is NULL if there is none. */
    const struct result *earlier; /* by rank: the results of that try */
    const bool *omitted;          /* by position: the indexes that do not run again */
    const struct uncollected_index *uncollected; /* not among the omitted */
    size_t uncollected_count;
};

/* What cut a round short, if anything. How the nodes fared is in the tally. */
struct round_end {
    int signal;        /* the signal that stopped it (SIGPIPE for a closed stdout), or 0 */
    bool store_failed; /* output or record could not be stored; the cause was shown */
};

bool round_is_down(const struct round *round, size_t rank);
bool round_omits(const struct round *round, size_t position);
size_t round_node_count(const struct round *round, const struct targets *targets);
size_t round_task_count(const struct round *round, const struct targets *targets);
const char *round_task_noun(const struct round *round); /* what messages call a task */

/* Appends a preview's lines on the indexes that `command` will get. False if there are none.
 */
bool round_describe_indexes(struct buffer *out, const struct round *round,
                            const struct targets *targets, const char *command);

#endif
