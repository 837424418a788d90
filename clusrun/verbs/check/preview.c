#include "clusrun/model/grouping.h"
#include "clusrun/model/json.h"
#include "clusrun/verbs/check/report.h"
#include "common/visible.h"

#include <stdlib.h>

/* Adds nothing when `text` is NULL. */
static void add_line(struct buffer *out, const char *label, const char *text)
{
    if (!text)
        return;
    buffer_add_text(out, label);
    visible_text(out, text);
    buffer_add_byte(out, '\n');
}

static void add_nodes(struct buffer *out, const struct matrix *matrix, size_t index)
{
    struct node_group nodes = {0};
    for (size_t rank = 0; rank < matrix_size(matrix); rank++)
        if (matrix_finding(matrix, rank, index))
            node_group_add(&nodes, matrix_node_name(matrix, rank));
    char *folded = node_group_take(&nodes);
    add_line(out, "  nodes: ", *folded ? folded : "none of those selected");
    free(folded);
}

static void add_command(struct buffer *out, const char *text)
{
    struct strlist lines = {0};
    strlist_split(&lines, text, "\n");
    for (size_t i = 0; i < lines.count; i++)
        add_line(out, i ? "       " : "  run: ", lines.items[i]);
    strlist_free(&lines);
}

void report_plan(struct buffer *out, const struct matrix *matrix)
{
    const struct suite *suite = matrix_suite(matrix);
    for (size_t index = 0; index < suite_count(suite); index++) {
        const struct check *check = suite_check(suite, index);
        add_line(out, "check: ", check->name);
        add_nodes(out, matrix, index);
        add_command(out, check->run);
        add_line(out, "  clock: ", check->clock ? "true" : NULL);
        add_line(out, "  nagios: ", check->is_plugin ? "true" : NULL);
        add_line(out, "  equals: ", check->equals);
        add_line(out, "  match: ", check->match);
        add_line(out, "  min: ", check->min.text);
        add_line(out, "  max: ", check->max.text);
        add_line(out, "  same: ", check->same ? "true" : NULL);
        add_line(out, "  outlier: ", check->outlier.text);
        add_line(out, "  severity: ", grade_name(check->severity));
        buffer_format(out, "  timeout: %.12gs\n", (double)check->timeout / 1000);
    }
}

json_t *report_plan_json(const struct matrix *matrix, size_t index)
{
    const struct check *check = suite_check(matrix_suite(matrix), index);
    json_t *nodes = json_array();
    for (size_t rank = 0; rank < matrix_size(matrix); rank++)
        if (matrix_finding(matrix, rank, index))
            json_array_append_new(nodes, json_string(matrix_node_name(matrix, rank)));
    json_t *object = json_object();
    json_put_text(object, "check", check->name);
    json_put(object, "nodes", nodes);
    json_put_text(object, "command", check->run);
    json_put_text(object, "severity", grade_name(check->severity));
    return object;
}
