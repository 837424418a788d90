/* Two runs, compared node by node for `report --since`. Nodes are matched by name. */
#ifndef SINK_COMPARISON_H
#define SINK_COMPARISON_H

#include "clusrun/sink/align.h"
#include "clusrun/sink/formats.h"
#include "clusrun/sink/likeness.h"

/* In the order in which they are shown. */
enum node_change {
    CHANGE_FAILING, /* it was ok, and is not */
    CHANGE_MENDED,
    CHANGE_OTHER,
    CHANGE_UNKNOWN, /* no difference is seen, but some of its output is missing */
    CHANGE_ADDED,   /* it is only in the new run */
    CHANGE_GONE,
    CHANGE_NONE,
    CHANGE_COUNT
};

/*
 * What the nodes of a group share: the same in the old run, and the same in the new. Those that
 * have not changed share only their state.
 */
struct transition {
    enum node_change change;
    const struct likeness *sides[SIDE_COUNT]; /* NULL for a run that lacks the nodes */
    bool outcome_differs;                     /* the state, exit status, signal or step */
    bool text_differs[STREAM_COUNT];
};

struct compared_node {
    const char *name;
    const struct node_group *group;           /* its data is a transition */
    const struct result *results[SIDE_COUNT]; /* NULL likewise */
};

struct comparison;

/* The displays must outlive it. Without `has_output`, only outcomes are compared. */
struct comparison *comparison_new(const struct display *old, const struct display *now,
                                  bool has_output);
void comparison_free(struct comparison *comparison); /* accepts NULL */

/* The sink belongs to the comparison. Play the new run, then the old; then call the rest. */
struct sink comparison_sink(struct comparison *comparison, enum side side);

const struct display *comparison_display(const struct comparison *comparison, enum side side);
bool comparison_has_output(const struct comparison *comparison);

/* The new run's nodes by rank, and then those that are gone. */
size_t comparison_node_count(const struct comparison *comparison);
const struct compared_node *comparison_node(const struct comparison *comparison, size_t index);

const struct grouping *comparison_groups(const struct comparison *comparison); /* by change, size */
const struct transition *transition_of(const struct node_group *group);

/* False for nodes that have not changed, and for what --failures-only leaves out. */
bool comparison_shows(const struct comparison *comparison, const struct node_group *group);

size_t comparison_count(const struct comparison *comparison,
                        enum node_change change);  /* of nodes */
const char *change_words(enum node_change change); /* like "newly failing" */

/* `3 of 72 nodes differ`, with no newline; and a line for each change, with its nodes. */
void comparison_add_counts(struct buffer *out, const struct comparison *comparison);
void comparison_add_lines(struct buffer *out, const struct comparison *comparison);

/* `ok`, or `failed, exit 3`, and what is missing of the output. */
void transition_add_outcome(struct buffer *out, const struct transition *transition,
                            enum side side);

#endif
