#include "clusrun/verbs/check/matrix.h"

#include "clusrun/verbs/check/peers.h"
#include "common/alloc.h"
#include "common/clock.h"

#include <stdlib.h>
#include <string.h>

struct matrix {
    const char *run_id;
    const struct suite *suite;
    const struct since *since;
    const struct node *nodes;
    size_t size;              /* the number of nodes */
    size_t width;             /* the number of checks */
    struct finding *findings; /* by rank, then check */
    struct coverage *coverage;
    struct tally *tally;
    struct finding *earlier; /* those of the round before, or NULL */
    struct tally *earlier_tally;
    struct score score;
};

struct matrix *matrix_new(const struct manifest *manifest, struct coverage *coverage,
                          const struct since *since, struct error *err)
{
    if (coverage_is_empty(coverage)) {
        error_set(err, "nothing to check: each check's 'nodes' leaves out all selected nodes");
        coverage_free(coverage);
        return NULL;
    }
    struct matrix *matrix = alloc_zeroed(1, sizeof *matrix);
    *matrix = (struct matrix){.run_id = manifest->run_id,
                              .suite = coverage_suite(coverage),
                              .since = since,
                              .nodes = manifest->nodes,
                              .size = manifest->node_count,
                              .width = suite_count(coverage_suite(coverage)),
                              .coverage = coverage};
    matrix->findings = alloc_zeroed(matrix->size * matrix->width, sizeof *matrix->findings);
    return matrix;
}

static void free_round(const struct matrix *matrix, struct finding *findings, struct tally *tally)
{
    for (size_t cell = 0; findings && cell < matrix->size * matrix->width; cell++)
        finding_clear(&findings[cell]);
    free(findings);
    tally_free(tally);
}

struct tally *matrix_begin_round(struct matrix *matrix)
{
    if (matrix->tally) {
        free_round(matrix, matrix->earlier, matrix->earlier_tally);
        matrix->earlier = matrix->findings;
        matrix->earlier_tally = matrix->tally;
        matrix->findings = alloc_zeroed(matrix->size * matrix->width, sizeof *matrix->findings);
    }
    matrix->tally = tally_new(matrix->nodes, matrix->size);
    return matrix->tally;
}

void matrix_free(struct matrix *matrix)
{
    if (!matrix)
        return;
    free_round(matrix, matrix->earlier, matrix->earlier_tally);
    free_round(matrix, matrix->findings, matrix->tally);
    coverage_free(matrix->coverage);
    free(matrix);
}

const char *matrix_run_id(const struct matrix *matrix)
{
    return matrix->run_id;
}

const struct suite *matrix_suite(const struct matrix *matrix)
{
    return matrix->suite;
}

const struct since *matrix_since(const struct matrix *matrix)
{
    return matrix->since;
}

size_t matrix_size(const struct matrix *matrix)
{
    return matrix->size;
}

const char *matrix_node_name(const struct matrix *matrix, size_t rank)
{
    return matrix->nodes[rank].name;
}

const struct coverage *matrix_coverage(const struct matrix *matrix)
{
    return matrix->coverage;
}

struct finding *matrix_row(const struct matrix *matrix, size_t rank)
{
    return &matrix->findings[rank * matrix->width];
}

struct finding *matrix_finding(const struct matrix *matrix, size_t rank, size_t index)
{
    return coverage_has(matrix->coverage, rank, index) ? &matrix_row(matrix, rank)[index] : NULL;
}

static void compare_nodes(const struct matrix *matrix)
{
    struct finding **comparable = alloc_zeroed(matrix->size, sizeof(struct finding *));
    for (size_t index = 0; index < matrix->width; index++) {
        size_t count = 0;
        for (size_t rank = 0; rank < matrix->size; rank++) {
            struct finding *finding = matrix_finding(matrix, rank, index);
            if (finding && finding->is_comparable)
                comparable[count++] = finding;
        }
        peers_judge(suite_check(matrix->suite, index), comparable, count);
    }
    free(comparable);
}

static bool differ(const char *one, const char *other)
{
    return one && other ? strcmp(one, other) != 0 : one != other;
}

/* Returns whether any finding has changed. */
static bool mark_changes(const struct matrix *matrix)
{
    bool any = false;
    for (size_t cell = 0; matrix->earlier && cell < matrix->size * matrix->width; cell++) {
        const struct finding *old = &matrix->earlier[cell];
        struct finding *now = &matrix->findings[cell];
        bool is_restless = (now->has_number && old->has_number) ||
                           suite_check(matrix->suite, cell % matrix->width)->is_plugin;
        now->has_changed =
            now->is_done != old->is_done || now->grade != old->grade ||
            (!is_restless && (differ(now->value, old->value) || differ(now->digest, old->digest)));
        any |= now->has_changed;
    }
    return any;
}

void matrix_end_round(struct matrix *matrix)
{
    compare_nodes(matrix);
    struct score score = {.time = clock_wall_ms(), .has_changes = mark_changes(matrix)};
    for (size_t rank = 0; rank < matrix->size; rank++) {
        enum grade grade = matrix_node_grade(matrix, rank);
        score.nodes[grade]++;
        score.has_changes |= matrix_state_changed(matrix, rank);
        score.unchecked += matrix_result(matrix, rank)->state != STATE_OK;
        score.grade = grade_is_worse(grade, score.grade) ? grade : score.grade;
    }
    matrix->score = score;
}

struct score matrix_score(const struct matrix *matrix)
{
    return matrix->score;
}

const struct result *matrix_result(const struct matrix *matrix, size_t rank)
{
    return tally_result(matrix->tally, rank);
}

const struct tally *matrix_tally(const struct matrix *matrix)
{
    return matrix->tally;
}

bool matrix_state_changed(const struct matrix *matrix, size_t rank)
{
    return matrix->earlier_tally &&
           tally_result(matrix->earlier_tally, rank)->state != matrix_result(matrix, rank)->state;
}

enum grade matrix_node_grade(const struct matrix *matrix, size_t rank)
{
    enum grade worst = matrix_result(matrix, rank)->state == STATE_OK ? GRADE_OK : GRADE_CRITICAL;
    for (size_t index = 0; index < matrix->width; index++) {
        const struct finding *finding = matrix_finding(matrix, rank, index);
        if (finding && !finding->is_done)
            return GRADE_CRITICAL;
        if (finding && grade_is_worse(finding->grade, worst))
            worst = finding->grade;
    }
    return worst;
}

enum change matrix_change(const struct matrix *matrix, size_t rank, size_t index)
{
    const struct finding *finding = matrix_finding(matrix, rank, index);
    if (!matrix->since || !finding || !finding->is_done)
        return CHANGE_NONE;
    return since_change(matrix->since, matrix->nodes[rank].name,
                        suite_check(matrix->suite, index)->name, finding->grade);
}

enum change matrix_state_change(const struct matrix *matrix, size_t rank)
{
    enum grade now = matrix_result(matrix, rank)->state == STATE_OK ? GRADE_OK : GRADE_CRITICAL;
    return matrix->since ? since_change(matrix->since, matrix->nodes[rank].name, NULL, now)
                         : CHANGE_NONE;
}
