#include "clusrun/verbs/check/report.h"
#include "common/alloc.h"
#include "common/visible.h"

#include <math.h>
#include <stdlib.h>

struct cell {
    const struct finding *finding;
    const struct check *check;
};

/* The value is made visible first: a label that is not UTF-8 would spoil the whole file. */
static void add_label(struct buffer *out, char before, const char *name, const char *value)
{
    struct buffer shown = {0};
    visible_text(&shown, value);
    buffer_format(out, "%c%s=\"", before, name);
    for (const char *at = buffer_text(&shown); *at; at++) {
        if (*at == '"' || *at == '\\')
            buffer_add_byte(out, '\\');
        buffer_add_byte(out, *at);
    }
    buffer_add_byte(out, '"');
    buffer_free(&shown);
}

static void add_family(struct buffer *out, const char *name, const char *help)
{
    buffer_format(out, "# HELP %s %s\n# TYPE %s gauge\n", name, help, name);
}

/* The suite is in every series, or two files in one collector's folder would clash. */
static void open_series(struct buffer *out, const char *name, const struct matrix *matrix)
{
    buffer_add_text(out, name);
    add_label(out, '{', "suite", suite_name(matrix_suite(matrix)));
}

/* Each of these ends a series, or returns false if the cell has none. */

static bool end_status(struct buffer *out, struct cell cell)
{
    buffer_format(out, "} %d\n", finding_grade(cell.finding));
    return true;
}

static bool end_value(struct buffer *out, struct cell cell)
{
    if (isinf(cell.finding->number))
        buffer_add_text(out, "} +Inf\n");
    else
        buffer_format(out, "} %.15g\n", cell.finding->number);
    return cell.finding->is_comparable && cell.finding->has_number;
}

static bool end_info(struct buffer *out, struct cell cell)
{
    const struct finding *finding = cell.finding;
    /* A plugin's text differs at each call, and each text would be a series of its own. */
    if (!finding->is_comparable || finding->has_number || !*finding->value || cell.check->is_plugin)
        return false;
    add_label(out, ',', "value", finding->value);
    buffer_add_text(out, "} 1\n");
    return true;
}

static void add_cells(struct buffer *out, const struct matrix *matrix, const char *name,
                      bool (*end)(struct buffer *out, struct cell cell))
{
    const struct suite *suite = matrix_suite(matrix);
    struct buffer *labels = alloc_zeroed(suite_count(suite), sizeof *labels);
    for (size_t index = 0; index < suite_count(suite); index++)
        add_label(&labels[index], ',', "check", suite_check(suite, index)->name);

    for (size_t rank = 0; rank < matrix_size(matrix); rank++) {
        struct buffer series = {0};
        open_series(&series, name, matrix);
        add_label(&series, ',', "node", matrix_node_name(matrix, rank));
        for (size_t index = 0; index < suite_count(suite); index++) {
            struct cell cell = {matrix_finding(matrix, rank, index), suite_check(suite, index)};
            size_t start = out->size;
            buffer_add(out, series.data, series.size);
            buffer_add(out, labels[index].data, labels[index].size);
            if (!cell.finding || !end(out, cell))
                buffer_truncate(out, start);
        }
        buffer_free(&series);
    }
    for (size_t index = 0; index < suite_count(suite); index++)
        buffer_free(&labels[index]);
    free(labels);
}

void report_prometheus(struct buffer *out, const struct matrix *matrix)
{
    static const struct {
        const char *name;
        const char *help;
        bool (*end)(struct buffer *out, struct cell cell);
    } families[] = {
        {"clusrun_check_status", "0 ok, 1 warning, 2 critical, 3 no answer.", end_status},
        {"clusrun_check_value", "The value seen, where it is a number.", end_value},
        {"clusrun_check_info", "The value seen, where it is text.", end_info},
    };

    add_family(out, "clusrun_check_timestamp_seconds", "When the checks ended.");
    open_series(out, "clusrun_check_timestamp_seconds", matrix);
    buffer_format(out, "} %.3f\n", (double)matrix_score(matrix).time / 1000);

    add_family(out, "clusrun_check_node_up", "1 if the node got through its checks, else 0.");
    for (size_t rank = 0; rank < matrix_size(matrix); rank++) {
        open_series(out, "clusrun_check_node_up", matrix);
        add_label(out, ',', "node", matrix_node_name(matrix, rank));
        buffer_format(out, "} %d\n", matrix_result(matrix, rank)->state == STATE_OK);
    }
    for (size_t i = 0; i < COUNT_OF(families); i++) {
        add_family(out, families[i].name, families[i].help);
        add_cells(out, matrix, families[i].name, families[i].end);
    }
}
