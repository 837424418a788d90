#include "clusrun/model/summary.h"
#include "clusrun/verbs/check/grouping.h"
#include "common/alloc.h"
#include "common/number.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_NAMED = 4, /* failing checks in the status line, which has to fit a pager */
    WIDEST_SUBJECT = 24
};

struct page {
    struct buffer *out;
    const struct board *board;
    struct report_style style;
    int width;
};

static void add_status(struct buffer *out, enum grade grade)
{
    static const char *const words[] = {"OK", "WARNING", "CRITICAL", "UNKNOWN"};
    buffer_format(out, "CHECK %s: ", words[grade]);
}

void report_unusable(struct buffer *out, const char *cause)
{
    add_status(out, GRADE_UNKNOWN);
    grouping_add_text(out, cause);
    buffer_add_byte(out, '\n');
}

/* The check's finding on the node if it has that grade, else NULL. */
static const struct finding *graded(const struct board *board, size_t rank, size_t index,
                                    enum grade grade)
{
    const struct finding *finding = board_finding(board, rank, index);
    const struct check *check = suite_check(board_suite(board), index);
    return finding && finding_grade(finding, check) == grade ? finding : NULL;
}

static bool any_graded(const struct board *board, size_t index, enum grade grade)
{
    for (size_t rank = 0; rank < board_size(board); rank++)
        if (graded(board, rank, index, grade))
            return true;
    return false;
}

static void add_failing_names(struct buffer *out, const struct board *board)
{
    const struct suite *suite = board_suite(board);
    size_t count = 0;
    for (enum grade grade = GRADE_CRITICAL; grade > GRADE_OK; grade--) {
        for (size_t index = 0; index < suite_count(suite); index++) {
            if (!any_graded(board, index, grade) || count++ >= MOST_NAMED)
                continue;
            buffer_add_text(out, count == 1 ? "; failed: " : ", ");
            grouping_add_text(out, suite_check(suite, index)->name);
        }
    }
    if (count > MOST_NAMED)
        buffer_format(out, " and %zu more", count - MOST_NAMED);
}

static void add_status_line(struct buffer *out, const struct board *board)
{
    struct score score = board_score(board);
    size_t size = board_size(board);
    add_status(out, score.grade);
    if (score.grade == GRADE_OK) {
        size_t passed = 0;
        for (size_t index = 0; index < suite_count(board_suite(board)); index++)
            passed += any_graded(board, index, GRADE_OK);
        buffer_format(out, "%zu check%s passed on %zu node%s", passed, plural(passed), size,
                      plural(size));
    } else {
        buffer_format(out, "%zu of %zu node%s not ok", size - score.nodes[GRADE_OK], size,
                      plural(size));
        if (score.unreached)
            buffer_format(out, "; %zu not checked", score.unreached);
        add_failing_names(out, board);
    }
    buffer_add_text(out, " |");
    for (enum grade grade = GRADE_OK; grade < GRADE_UNKNOWN; grade++)
        buffer_format(out, " %s=%zu;;;0;%zu", grade_name(grade), score.nodes[grade], size);
    buffer_format(out, " unchecked=%zu;;;0;%zu\n", score.unreached, size);
}

static void add_unreached(const struct page *page, enum state state)
{
    struct grouping *grouping = grouping_new();
    struct buffer cause = {0};
    for (size_t rank = 0; rank < board_size(page->board); rank++) {
        if (board_result(page->board, rank)->state != state ||
            (page->style.changes_only && !board_state_changed(page->board, rank)))
            continue;
        buffer_truncate(&cause, 0);
        summary_add_cause(&cause, board_result(page->board, rank));
        grouping_add(grouping, buffer_text(&cause), board_node_name(page->board, rank));
    }
    buffer_free(&cause);
    char *subject = alloc_format("(%s)", state_name(state));
    grouping_finish(grouping, page->out, (struct heading){GRADE_CRITICAL, subject, page->width},
                    page->style);
    free(subject);
}

/* `LEAST to MOST` if the nodes that passed saw several values and all are numbers, else NULL. */
static char *passing_range(const struct board *board, size_t index)
{
    const struct finding *least = NULL;
    const struct finding *most = NULL;
    for (size_t rank = 0; rank < board_size(board); rank++) {
        const struct finding *finding = graded(board, rank, index, GRADE_OK);
        if (!finding)
            continue;
        if (!finding->has_number)
            return NULL;
        least = !least || finding->number < least->number ? finding : least;
        most = !most || finding->number > most->number ? finding : most;
    }
    return least != most ? alloc_format("%s to %s", least->value, most->value) : NULL;
}

static void add_check(const struct page *page, size_t index, enum grade grade)
{
    const struct board *board = page->board;
    struct grouping *grouping = grouping_new();
    bool is_brief = grade == GRADE_OK && !page->style.complete && !page->style.changes_only;
    char *range = is_brief ? passing_range(board, index) : NULL;
    for (size_t rank = 0; rank < board_size(board); rank++) {
        const struct finding *finding = graded(board, rank, index, grade);
        if (!finding || (page->style.changes_only && !finding->has_changed))
            continue;
        const char *text = finding->problem ? finding->problem : range;
        char *seen = !text && *finding->value ? finding_excerpt(finding) : NULL;
        text = text ? text : seen;
        grouping_add(grouping, text ? text : "", board_node_name(board, rank));
        free(seen);
    }
    const char *name = suite_check(board_suite(board), index)->name;
    grouping_finish(grouping, page->out, (struct heading){grade, name, page->width}, page->style);
    free(range);
}

void report_nagios(struct buffer *out, const struct board *board, struct report_style style)
{
    const struct suite *suite = board_suite(board);
    size_t width = board_score(board).unreached ? strlen("(unreachable)") : 0;
    for (size_t index = 0; index < suite_count(suite); index++) {
        size_t length = strlen(suite_check(suite, index)->name);
        width = length > width && length <= WIDEST_SUBJECT ? length : width;
    }
    const struct page page = {out, board, style, (int)width};

    add_status_line(out, board);
    for (enum state state = 0; state < STATE_COUNT; state++)
        if (state != STATE_OK)
            add_unreached(&page, state);
    static const enum grade order[] = {GRADE_CRITICAL, GRADE_WARNING, GRADE_OK};
    for (size_t i = 0; i < COUNT_OF(order); i++)
        for (size_t index = 0; index < suite_count(suite); index++)
            add_check(&page, index, order[i]);
}
