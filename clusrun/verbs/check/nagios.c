#include "clusrun/model/style.h"
#include "clusrun/model/summary.h"
#include "clusrun/verbs/check/report.h"
#include "common/alloc.h"
#include "common/number.h"
#include "common/visible.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_NAMED = 4, /* failing checks in the status line, which has to fit a pager */
    MOST_LINES = 6, /* for one check and grade, without --verbose */
    WIDEST_SUBJECT = 24
};

static const enum grade worst_first[] = {GRADE_CRITICAL, GRADE_UNKNOWN, GRADE_WARNING, GRADE_OK};

struct nagios_page {
    struct buffer *out;
    const struct matrix *matrix;
    struct report_style style;
    size_t width;       /* of the column that names the check */
    enum change change; /* if set, only what has changed so is shown */
};

/* visible_text, and `|` spelled out as well: Nagios takes what follows one for performance data. */
static void add_text(struct buffer *out, const char *text)
{
    struct buffer shown = {0};
    visible_text(&shown, text);
    for (const char *at = buffer_text(&shown); *at; at++) {
        if (*at == '|')
            buffer_add_text(out, "\\x7c");
        else
            buffer_add_byte(out, *at);
    }
    buffer_free(&shown);
}

static void add_status(struct buffer *out, enum grade grade)
{
    static const char *const words[] = {"OK", "WARNING", "CRITICAL", "UNKNOWN"};
    buffer_format(out, "CHECK %s: ", words[grade]);
}

void report_unusable(struct buffer *out, const char *cause)
{
    add_status(out, GRADE_UNKNOWN);
    add_text(out, cause);
    buffer_add_byte(out, '\n');
}

/* The check's finding on the node if it has that grade, else NULL. */
static const struct finding *graded(const struct matrix *matrix, size_t rank, size_t index,
                                    enum grade grade)
{
    const struct finding *finding = matrix_finding(matrix, rank, index);
    return finding && finding->is_done && finding->grade == grade ? finding : NULL;
}

static bool any_graded(const struct matrix *matrix, size_t index, enum grade grade)
{
    for (size_t rank = 0; rank < matrix_size(matrix); rank++)
        if (graded(matrix, rank, index, grade))
            return true;
    return false;
}

static enum grade worst_grade(const struct matrix *matrix, size_t index)
{
    const enum grade *grade = worst_first;
    while (*grade != GRADE_OK && !any_graded(matrix, index, *grade))
        grade++;
    return *grade;
}

static void add_failing_names(struct buffer *out, const struct matrix *matrix)
{
    const struct suite *suite = matrix_suite(matrix);
    size_t count = 0;
    for (const enum grade *grade = worst_first; *grade != GRADE_OK; grade++) {
        for (size_t index = 0; index < suite_count(suite); index++) {
            if (worst_grade(matrix, index) != *grade || count++ >= MOST_NAMED)
                continue;
            buffer_add_text(out, count == 1 ? "; failed: " : ", ");
            add_text(out, suite_check(suite, index)->name);
        }
    }
    if (count > MOST_NAMED)
        buffer_format(out, " and %zu more", count - MOST_NAMED);
}

static void add_change_counts(struct buffer *out, const struct matrix *matrix)
{
    size_t counts[CHANGE_COUNT] = {0};
    for (size_t rank = 0; rank < matrix_size(matrix); rank++) {
        counts[matrix_state_change(matrix, rank)]++;
        for (size_t index = 0; index < suite_count(matrix_suite(matrix)); index++)
            counts[matrix_change(matrix, rank, index)]++;
    }
    buffer_format(out, "; %zu new, ", counts[CHANGE_NEW]);
    if (counts[CHANGE_EASED])
        buffer_format(out, "%zu eased, ", counts[CHANGE_EASED]);
    buffer_format(out, "%zu mended", counts[CHANGE_MENDED]);
}

static void add_status_line(struct buffer *out, const struct matrix *matrix)
{
    struct score score = matrix_score(matrix);
    size_t size = matrix_size(matrix);
    add_status(out, score.grade);
    if (score.grade == GRADE_OK) {
        size_t passed = 0;
        for (size_t index = 0; index < suite_count(matrix_suite(matrix)); index++)
            passed += any_graded(matrix, index, GRADE_OK);
        buffer_format(out, "%zu check%s passed on %zu node%s", passed, plural(passed), size,
                      plural(size));
    } else {
        buffer_format(out, "%zu of %zu node%s not ok", size - score.nodes[GRADE_OK], size,
                      plural(size));
        if (score.unchecked)
            buffer_format(out, "; %zu not checked", score.unchecked);
        add_failing_names(out, matrix);
    }
    if (matrix_since(matrix))
        add_change_counts(out, matrix);
    buffer_add_text(out, " |");
    for (enum grade grade = GRADE_OK; grade < GRADE_UNKNOWN; grade++)
        buffer_format(out, " %s=%zu;;;0;%zu", grade_name(grade), score.nodes[grade], size);
    if (suite_has_plugin(matrix_suite(matrix)))
        buffer_format(out, " unknown=%zu;;;0;%zu", score.nodes[GRADE_UNKNOWN], size);
    buffer_format(out, " unchecked=%zu;;;0;%zu\n", score.unchecked, size);
}

/* A line for each group, the largest first. Empties the grouping. */
static void add_lines(const struct nagios_page *page, struct grouping *grouping, enum grade grade,
                      const char *subject)
{
    static const char *const styles[] = {STYLE_GOOD, STYLE_ODD, STYLE_BAD, STYLE_ODD};
    struct buffer *out = page->out;
    bool colored = page->style.colored;
    grouping_sort(grouping, NULL);
    grouping_limit(grouping, page->style.complete ? SIZE_MAX : MOST_LINES);
    for (size_t i = 0; i < grouping->count; i++) {
        const struct node_group *group = grouping->groups[i];
        if (page->change)
            buffer_format(out, "%-6s  ", change_name(page->change));
        buffer_format(out, "%s%-8s%s  ", colored ? styles[grade] : "", grade_name(grade),
                      colored ? STYLE_PLAIN : "");
        size_t start = out->size;
        add_text(out, subject);
        while (out->size - start < page->width)
            buffer_add_byte(out, ' ');
        buffer_add_text(out, "  ");
        char *nodes = nodeset_fold_names(group->names, group->count);
        add_text(out, nodes);
        free(nodes);
        buffer_add_text(out, group->merged || *group->key ? ": " : "");
        if (group->merged)
            buffer_format(out, "%zu other findings, which --verbose lists", group->merged);
        else
            add_text(out, group->key);
        buffer_add_byte(out, '\n');
    }
    grouping_free(grouping);
}

static void add_unchecked(const struct nagios_page *page, enum state state)
{
    struct grouping causes = {0};
    for (size_t rank = 0; rank < matrix_size(page->matrix); rank++)
        if (matrix_result(page->matrix, rank)->state == state &&
            (!page->style.changes_only || matrix_state_changed(page->matrix, rank)) &&
            (!page->change || matrix_state_change(page->matrix, rank) == page->change))
            summary_group_by_cause(&causes, matrix_tally(page->matrix), rank);
    char *subject = alloc_format("(%s)", state_name(state));
    add_lines(page, &causes, GRADE_CRITICAL, subject);
    free(subject);
}

/* The nodes that got through their checks, and had not at the run of --since. */
static void add_checked_again(const struct nagios_page *page)
{
    struct grouping nodes = {0};
    for (size_t rank = 0; rank < matrix_size(page->matrix); rank++)
        if (matrix_state_change(page->matrix, rank) == CHANGE_MENDED)
            grouping_add(&nodes, "", matrix_node_name(page->matrix, rank));
    add_lines(page, &nodes, GRADE_OK, "(reached)");
}

/* `LEAST to MOST` if the nodes that passed saw several values and all are numbers, else NULL. */
static char *passing_range(const struct matrix *matrix, size_t index)
{
    const struct finding *least = NULL;
    const struct finding *most = NULL;
    for (size_t rank = 0; rank < matrix_size(matrix); rank++) {
        const struct finding *finding = graded(matrix, rank, index, GRADE_OK);
        if (!finding)
            continue;
        if (!finding->has_number)
            return NULL;
        least = !least || finding->number < least->number ? finding : least;
        most = !most || finding->number > most->number ? finding : most;
    }
    return least != most ? alloc_format("%s to %s", least->value, most->value) : NULL;
}

static void add_check(const struct nagios_page *page, size_t index, enum grade grade)
{
    const struct matrix *matrix = page->matrix;
    struct grouping grouping = {0};
    bool is_brief =
        grade == GRADE_OK && !page->style.complete && !page->style.changes_only && !page->change;
    char *range = is_brief ? passing_range(matrix, index) : NULL;
    for (size_t rank = 0; rank < matrix_size(matrix); rank++) {
        const struct finding *finding = graded(matrix, rank, index, grade);
        if (!finding || (page->style.changes_only && !finding->has_changed) ||
            (page->change && matrix_change(matrix, rank, index) != page->change))
            continue;
        const char *text = finding->problem ? finding->problem : range;
        char *seen = !text && *finding->value ? finding_excerpt(finding) : NULL;
        text = text ? text : seen;
        grouping_add(&grouping, text ? text : "", matrix_node_name(matrix, rank));
        free(seen);
    }
    add_lines(page, &grouping, grade, suite_check(matrix_suite(matrix), index)->name);
    free(range);
}

static void add_findings(const struct nagios_page *page)
{
    for (enum state state = 0; state < STATE_COUNT; state++)
        if (state != STATE_OK)
            add_unchecked(page, state);
    if (page->change == CHANGE_MENDED)
        add_checked_again(page);
    for (size_t i = 0; i < COUNT_OF(worst_first); i++)
        for (size_t index = 0; index < suite_count(matrix_suite(page->matrix)); index++)
            add_check(page, index, worst_first[i]);
}

void report_nagios(struct buffer *out, const struct matrix *matrix, struct report_style style)
{
    const struct suite *suite = matrix_suite(matrix);
    size_t width = matrix_score(matrix).unchecked || style.since_only ? strlen("(unreachable)") : 0;
    for (size_t index = 0; index < suite_count(suite); index++) {
        size_t length = strlen(suite_check(suite, index)->name);
        width = length > width && length <= WIDEST_SUBJECT ? length : width;
    }
    struct nagios_page page = {out, matrix, style, width, CHANGE_NONE};

    add_status_line(out, matrix);
    if (!style.since_only)
        add_findings(&page);
    for (page.change = CHANGE_NEW; style.since_only && page.change < CHANGE_COUNT; page.change++)
        add_findings(&page);
}
