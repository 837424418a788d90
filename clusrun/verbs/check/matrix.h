/*
 * The results of a round of checks: a row for each node, with a finding for each check that is
 * meant for it. During the round only the thread that has the node may touch its row.
 */
#ifndef VERBS_CHECK_MATRIX_H
#define VERBS_CHECK_MATRIX_H

#include "clusrun/model/tally.h"
#include "clusrun/verbs/check/coverage.h"
#include "clusrun/verbs/check/finding.h"
#include "clusrun/verbs/check/since.h"

struct matrix;

/*
 * NULL if no check is for any node. It takes the coverage over, and borrows the rest. `since` may
 * be NULL.
 */
struct matrix *matrix_new(const struct manifest *manifest, struct coverage *coverage,
                          const struct since *since, struct error *err);
void matrix_free(struct matrix *matrix); /* accepts NULL */

const char *matrix_run_id(const struct matrix *matrix);
const struct suite *matrix_suite(const struct matrix *matrix);
const struct coverage *matrix_coverage(const struct matrix *matrix);
const struct since *matrix_since(const struct matrix *matrix); /* or NULL */
size_t matrix_size(const struct matrix *matrix);               /* in nodes */
const char *matrix_node_name(const struct matrix *matrix, size_t rank);

struct finding *matrix_row(const struct matrix *matrix, size_t rank); /* by the check's index */

/* NULL when the check is not for that node. */
struct finding *matrix_finding(const struct matrix *matrix, size_t rank, size_t index);

struct tally *matrix_begin_round(struct matrix *matrix); /* returns the tally to run it into */

/*
 * Applies `same` and `outlier`, and marks a finding as changed if its grade or its value has. A
 * change from one number to another does not count: numbers such as the load never keep still.
 * Nor does one in a plugin's text, which has such numbers in it.
 */
void matrix_end_round(struct matrix *matrix);

/* The rest is for a round that has ended. */
struct score {
    enum grade grade;
    size_t nodes[GRADE_UNKNOWN + 1]; /* by their worst check; an unchecked one is critical */
    size_t unchecked;                /* nodes that did not get through their checks */
    bool has_changes;
    int64_t time; /* clock_wall_ms at the end of the round */
};

struct score matrix_score(const struct matrix *matrix);
const struct result *matrix_result(const struct matrix *matrix, size_t rank);
const struct tally *matrix_tally(const struct matrix *matrix);
bool matrix_state_changed(const struct matrix *matrix, size_t rank);
enum grade matrix_node_grade(const struct matrix *matrix, size_t rank);

/* By --since: of one finding, and of whether the node got through its checks. */
enum change matrix_change(const struct matrix *matrix, size_t rank, size_t index);
enum change matrix_state_change(const struct matrix *matrix, size_t rank);

#endif
