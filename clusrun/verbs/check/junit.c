#include "clusrun/verbs/check/report.h"
#include "common/text.h"
#include "common/visible.h"

#include <string.h>

struct totals {
    size_t tests;
    size_t failures;
    size_t errors;
};

/* XML cannot hold control characters, U+FFFE or U+FFFF, not even as references. */
static void add_text(struct buffer *out, const char *text)
{
    struct buffer shown = {0};
    visible_text(&shown, text);
    for (const char *at = buffer_text(&shown); *at; at++) {
        if (strchr("<>&\"", *at)) {
            buffer_format(out, "&#%d;", *at);
        } else if (text_starts_with(at, "\xef\xbf\xbe") || text_starts_with(at, "\xef\xbf\xbf")) {
            at += 2;
            buffer_add_text(out, *at == '\xbe' ? "\\ufffe" : "\\uffff");
        } else {
            buffer_add_byte(out, *at);
        }
    }
    buffer_free(&shown);
}

static void add_attribute(struct buffer *out, const char *name, const char *value)
{
    buffer_format(out, " %s=\"", name);
    add_text(out, value);
    buffer_add_byte(out, '"');
}

static void open_case(struct buffer *out, const char *node, const char *name, uint64_t duration)
{
    buffer_add_text(out, "    <testcase");
    add_attribute(out, "classname", node);
    add_attribute(out, "name", name);
    buffer_format(out, " time=\"%.3f\">", (double)duration / 1000);
}

static void add_fault(struct buffer *out, const char *element, const char *type, const char *cause)
{
    buffer_format(out, "<%s", element);
    add_attribute(out, "type", type);
    add_attribute(out, "message", cause);
    buffer_add_byte(out, '>');
    add_text(out, cause);
    buffer_format(out, "</%s>", element);
}

static void add_finding(struct buffer *out, const struct finding *finding, struct totals *totals)
{
    totals->tests++;
    if (!finding->is_done) {
        buffer_add_text(out, "<skipped message=\"the node gave no answer\"/>");
    } else if (finding->problem) {
        add_fault(out, "failure", grade_name(finding->grade), finding->problem);
        totals->failures++;
    }
    if (finding->value && *finding->value) {
        buffer_add_text(out, "<system-out>");
        add_text(out, finding->value);
        buffer_add_text(out, "</system-out>");
    }
}

static struct totals add_cases(struct buffer *out, const struct matrix *matrix, size_t rank)
{
    const struct suite *suite = matrix_suite(matrix);
    const struct result *result = matrix_result(matrix, rank);
    const char *node = matrix_node_name(matrix, rank);
    struct totals totals = {0};
    if (result->state != STATE_OK) {
        struct buffer cause = {0};
        result_add_cause(&cause, result);
        open_case(out, node, "(node)", result->duration);
        add_fault(out, "error", state_name(result->state), buffer_text(&cause));
        buffer_add_text(out, "</testcase>\n");
        buffer_free(&cause);
        totals = (struct totals){.tests = 1, .errors = 1};
    }
    for (size_t index = 0; index < suite_count(suite); index++) {
        const struct finding *finding = matrix_finding(matrix, rank, index);
        if (!finding)
            continue;
        open_case(out, node, suite_check(suite, index)->name, finding->duration);
        add_finding(out, finding, &totals);
        buffer_add_text(out, "</testcase>\n");
    }
    return totals;
}

/* Empties `body`. */
static void add_element(struct buffer *out, const char *indent, const char *element,
                        const char *name, struct totals totals, struct buffer *body)
{
    buffer_format(out, "%s<%s", indent, element);
    add_attribute(out, "name", name);
    buffer_format(out, " tests=\"%zu\" failures=\"%zu\" errors=\"%zu\">\n", totals.tests,
                  totals.failures, totals.errors);
    buffer_add(out, body->data, body->size);
    buffer_format(out, "%s</%s>\n", indent, element);
    buffer_free(body);
}

void report_junit(struct buffer *out, const struct matrix *matrix)
{
    struct buffer nodes = {0};
    struct totals all = {0};
    for (size_t rank = 0; rank < matrix_size(matrix); rank++) {
        struct buffer cases = {0};
        struct totals totals = add_cases(&cases, matrix, rank);
        add_element(&nodes, "  ", "testsuite", matrix_node_name(matrix, rank), totals, &cases);
        all.tests += totals.tests;
        all.failures += totals.failures;
        all.errors += totals.errors;
    }
    buffer_add_text(out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n");
    add_element(out, "", "testsuites", suite_name(matrix_suite(matrix)), all, &nodes);
}
