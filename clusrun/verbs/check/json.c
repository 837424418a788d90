#include "clusrun/model/json.h"

#include "clusrun/verbs/check/report.h"
#include "common/alloc.h"

#include <math.h>

#define LARGEST_EXACT 9007199254740992.0 /* 2^53 */

static json_t *number_of(const struct finding *finding)
{
    double number = finding->number;
    if (!finding->has_number || isinf(number))
        return json_null();
    bool is_whole = number == trunc(number) && fabs(number) <= LARGEST_EXACT;
    return is_whole ? json_integer((json_int_t)number) : json_real(number);
}

static json_t *finding_to_json(const struct finding *finding, const struct check *check)
{
    json_t *object = json_object();
    json_put_text(object, "name", check->name);
    json_put_text(object, "status", grade_name(finding_grade(finding)));
    json_put_text(object, "value", finding->value);
    if (finding->is_cut)
        json_put(object, "truncated", json_true());
    json_put(object, "number", number_of(finding));
    json_put(object, "exit", finding->has_exit ? json_integer(finding->exit) : json_null());
    json_put_text(object, "error", finding->problem);
    json_put_text(object, "remark", finding->remark);
    json_put(object, "seconds", json_real((double)finding->duration / 1000));
    return object;
}

/* New if anything is. It has mended only if all is well now. */
static enum change change_of_node(const struct matrix *matrix, size_t rank)
{
    bool has[CHANGE_COUNT] = {false};
    has[matrix_state_change(matrix, rank)] = true;
    for (size_t index = 0; index < suite_count(matrix_suite(matrix)); index++)
        has[matrix_change(matrix, rank, index)] = true;
    if (has[CHANGE_NEW])
        return CHANGE_NEW;
    if (!has[CHANGE_EASED] && !has[CHANGE_MENDED])
        return CHANGE_NONE;
    return matrix_node_grade(matrix, rank) == GRADE_OK ? CHANGE_MENDED : CHANGE_EASED;
}

static json_t *node_to_json(const struct matrix *matrix, size_t rank)
{
    const struct result *result = matrix_result(matrix, rank);
    struct buffer cause = {0};
    result_add_cause(&cause, result);
    json_t *object = json_object();
    json_put_text(object, "node", matrix_node_name(matrix, rank));
    json_put_text(object, "status", grade_name(matrix_node_grade(matrix, rank)));
    json_put_text(object, "state", state_name(result->state));
    json_put_text(object, "error", result->state == STATE_OK ? NULL : buffer_text(&cause));
    json_put(object, "seconds", json_real((double)result->duration / 1000));
    json_put_text(object, "run", matrix_run_id(matrix));
    buffer_free(&cause);

    const struct suite *suite = matrix_suite(matrix);
    json_t *checks = json_array();
    for (size_t index = 0; index < suite_count(suite); index++) {
        const struct finding *finding = matrix_finding(matrix, rank, index);
        if (!finding)
            continue;
        json_t *check = finding_to_json(finding, suite_check(suite, index));
        if (matrix_since(matrix))
            json_put_text(check, "change", change_name(matrix_change(matrix, rank, index)));
        MUST(json_array_append_new(checks, check));
    }
    if (matrix_since(matrix))
        json_put_text(object, "change", change_name(change_of_node(matrix, rank)));
    json_put(object, "checks", checks);
    return object;
}

/* A node at a time: as one tree, 10,000 nodes would take hundreds of megabytes. */
void report_json(struct buffer *out, const struct matrix *matrix)
{
    struct score score = matrix_score(matrix);
    json_t *counts = json_object();
    for (enum grade grade = GRADE_OK; grade < GRADE_UNKNOWN; grade++)
        json_put(counts, grade_name(grade), json_integer((json_int_t)score.nodes[grade]));
    if (suite_has_plugin(matrix_suite(matrix)))
        json_put(counts, "unknown", json_integer((json_int_t)score.nodes[GRADE_UNKNOWN]));
    json_put(counts, "unchecked", json_integer((json_int_t)score.unchecked));

    json_t *top = json_object();
    json_put_text(top, "suite", suite_name(matrix_suite(matrix)));
    json_put_text(top, "status", grade_name(score.grade));
    json_put_time(top, "time", score.time);
    if (matrix_since(matrix))
        json_put_text(top, "since", since_run_id(matrix_since(matrix)));
    json_put(top, "counts", counts);
    json_write(out, top, 0);
    buffer_truncate(out, out->size - 1); /* the object stays open */
    buffer_add_text(out, ",\"nodes\":[");
    for (size_t rank = 0; rank < matrix_size(matrix); rank++) {
        buffer_add_text(out, rank ? "," : "");
        json_write(out, node_to_json(matrix, rank), 0);
    }
    buffer_add_text(out, "]}\n");
}

void report_json_lines(struct buffer *out, const struct matrix *matrix)
{
    for (size_t rank = 0; rank < matrix_size(matrix); rank++) {
        json_write(out, node_to_json(matrix, rank), 0);
        buffer_add_byte(out, '\n');
    }
}
