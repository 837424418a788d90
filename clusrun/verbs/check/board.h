/*
 * A round of checks: a finding for each node and each check that is meant for it. During the round
 * a node's row belongs to the thread that has the node; afterwards all belong to the caller.
 */
#ifndef VERBS_CHECK_BOARD_H
#define VERBS_CHECK_BOARD_H

#include "clusrun/model/tally.h"
#include "clusrun/verbs/check/finding.h"
#include "hostlists/selection.h"

struct board;

/* NULL when a check's `nodes` is bad, or no check is for any node. Both arguments must last. */
struct board *board_new(const struct suite *suite, struct selection *selection, struct error *err);
void board_free(struct board *board); /* accepts NULL */

const struct suite *board_suite(const struct board *board);
size_t board_size(const struct board *board); /* in nodes */
const char *board_node_name(const struct board *board, size_t rank);

/* NULL when the check is not for that node. */
struct finding *board_finding(const struct board *board, size_t rank, size_t index);

/*
 * Ends the round: applies `same` and `outlier`, and takes the tally over. A finding has changed
 * when its grade has, or a value that is no number: numbers such as the load never keep still.
 */
void board_close(struct board *board, struct tally *tally);
void board_open(struct board *board); /* before each round */

/* These are for a closed board. */
struct score {
    enum grade grade;
    size_t nodes[GRADE_UNKNOWN]; /* by their worst check; one that was not reached is critical */
    size_t unreached;            /* nodes that did not get through their checks */
    bool has_changes;
    int64_t time; /* clock_wall_ms at the close */
};

struct score board_score(const struct board *board);
const struct result *board_result(const struct board *board, size_t rank);
const struct tally *board_tally(const struct board *board);
bool board_state_changed(const struct board *board, size_t rank);
enum grade board_node_grade(const struct board *board, size_t rank);

enum grade finding_grade(const struct finding *finding, const struct check *check);

#endif
