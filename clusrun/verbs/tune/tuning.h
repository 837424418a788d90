/* One tuning: what was asked, the nodes, and the trials so far. Used by one thread. */
#ifndef VERBS_TUNE_TUNING_H
#define VERBS_TUNE_TUNING_H

#include "clusrun/verbs/tune/hpl_output.h"
#include "clusrun/verbs/tune/machine.h"

/* What the user lists in --steps. */
enum tuning_step {
    STEP_CONSISTENCY,
    STEP_BLOCK_SIZE,
    STEP_GRID,
    STEP_PROBLEM_SIZE,
    STEP_MEASURE,
    STEP_COUNT
};

struct tune_options {
    struct choices steps;
    struct start start;
    bool is_grid_typed;      /* then a grid that does not fit is an error */
    struct machine machine;  /* what the options say of every node */
    uint64_t memory;         /* bytes for the matrix on each node, or 0 */
    unsigned memory_percent; /* of what is available; 0 when not given */
    unsigned tolerance;      /* percent below the median */
    uint64_t budget;         /* milliseconds, or 0 */
    uint64_t timeout;        /* of one trial, or 0 */
};

struct tuned_node {
    const struct node *node;
    struct machine machine;
    double gflops;  /* when it last ran alone, or 0 */
    char *left_out; /* why, or NULL while it takes part */
};

struct trial {
    enum tuning_step step;
    struct problem problem;
    struct hpl_result result;
    uint64_t duration; /* milliseconds, with the launch and the check */
    char *nodes;       /* folded; for the consistency step, its fastest */
    size_t node_count;
    double peak; /* of those nodes, or 0 */
};

struct tuning {
    struct tune_options options;
    struct tuned_node *nodes; /* by rank */
    size_t node_count;
    struct trial *trials;
    size_t trial_count;
    size_t skipped; /* trials that the budget had no room for */
    char *error;    /* why it ended early, or NULL */
    bool is_over;
};

/* NULL when a node's attributes are unusable. The nodes must outlive it. */
struct tuning *tuning_new(const struct tune_options *options, const struct node *nodes,
                          size_t count, struct error *err);
void tuning_free(struct tuning *tuning); /* accepts NULL */

const char *step_name(enum tuning_step step);

void tuning_add_trial(struct tuning *tuning, struct trial trial); /* frees trial.nodes later */
void tuning_leave_out(struct tuning *tuning, size_t rank, const char *cause);
void tuning_give_up(struct tuning *tuning, const char *cause); /* the first cause stands */

/* Totals over the nodes that are not left out. */
struct active_nodes {
    size_t count;
    uint64_t ranks;
    unsigned fewest_ranks; /* of any node */
    unsigned threads;      /* how many each rank can have, with a core for each */
    double peak;           /* 0 unless it is known for all */
};

struct active_nodes tuning_active(const struct tuning *tuning);
char *tuning_fold_active(const struct tuning *tuning); /* to free() */

/* The largest N that so many ranks may hold. `is_given`: for an N that the user chose. */
unsigned tuning_size_limit(const struct tuning *tuning, uint64_t ranks, bool is_given);

/*
 * The fastest trial that passed, or NULL. Trials on the nodes that still take part come first, and
 * a trial of the consistency step counts only if there is no other step.
 */
const struct trial *tuning_best(const struct tuning *tuning);

/* It ran to its end, with every node, and every trial passed. */
bool tuning_is_flawless(const struct tuning *tuning);

#endif
