/*
 * The results of a round of checks: a row for each node, with a finding for each check that is
 * meant for it. During the round only the thread that has the node may touch its row.
 */
#ifndef VERBS_CHECK_BOARD_H
#define VERBS_CHECK_BOARD_H

#include "clusrun/model/tally.h"
#include "clusrun/verbs/check/finding.h"
#include "hostlists/selection.h"

struct board;

/* NULL when a check's `nodes` is bad, or no check is for any node. Both must outlive it. */
struct board *board_new(const struct suite *suite, struct selection *selection, struct error *err);
void board_free(struct board *board); /* accepts NULL */

const struct suite *board_suite(const struct board *board);
size_t board_size(const struct board *board); /* in nodes */
const char *board_node_name(const struct board *board, size_t rank);

/* NULL when the check is not for that node. */
struct finding *board_finding(const struct board *board, size_t rank, size_t index);

struct tally *board_begin_round(struct board *board); /* returns the tally to run it into */

/*
 * Applies `same` and `outlier`, and marks a finding as changed if its grade or its value has. A
 * change from one number to another does not count: numbers such as the load never keep still.
 */
void board_end_round(struct board *board);

/* The rest is for a round that has ended. */
struct score {
    enum grade grade;
    size_t nodes[GRADE_UNKNOWN]; /* by their worst check; one that was not reached is critical */
    size_t unreached;            /* nodes that did not get through their checks */
    bool has_changes;
    int64_t time; /* clock_wall_ms at the end of the round */
};

struct score board_score(const struct board *board);
const struct result *board_result(const struct board *board, size_t rank);
const struct tally *board_tally(const struct board *board);
bool board_state_changed(const struct board *board, size_t rank);
enum grade board_node_grade(const struct board *board, size_t rank);

enum grade finding_grade(const struct finding *finding, const struct check *check);

#endif
