#include "clusrun/verbs/check/verdict.h"

#include "common/visible.h"

enum {
    MOST_NAMED = 5 /* checks of one grade in a result's error or note; the lines have them all */
};

static void add_problem(struct buffer *out, const struct check *check,
                        const struct finding *finding)
{
    visible_text(out, check->name);
    buffer_add_text(out, ": ");
    visible_text(out, finding->problem);
}

/* Adds nothing unless a check has this grade. */
static void list_problems(struct buffer *out, const char *before, const struct suite *suite,
                          const struct finding *findings, enum grade grade)
{
    size_t count = 0;
    for (size_t i = 0; i < suite_count(suite); i++) {
        if (findings[i].grade != grade || ++count > MOST_NAMED)
            continue;
        buffer_add_text(out, count > 1 ? "; " : before);
        add_problem(out, suite_check(suite, i), &findings[i]);
    }
    if (count > MOST_NAMED)
        buffer_format(out, "; and %zu more", count - MOST_NAMED);
}

struct check_verdict verdict_of(const struct suite *suite, const struct finding *findings,
                                const struct result *ending)
{
    struct check_verdict verdict = {.result = *ending};
    struct buffer *error = &verdict.error;
    list_problems(error, "", suite, findings, GRADE_CRITICAL);
    list_problems(error, error->size ? "; unknown: " : "unknown: ", suite, findings, GRADE_UNKNOWN);
    if (ending->state == STATE_OK && error->size) {
        verdict.result.state = STATE_FAILED;
        verdict.result.has_exit = false; /* it would be the 0 of the shell that ran the checks */
        verdict.result.error = error->data;
    }
    list_problems(&verdict.note, "warning: ", suite, findings, GRADE_WARNING);
    if (!ending->note && verdict.note.size)
        verdict.result.note = verdict.note.data;

    for (size_t i = 0; i < suite_count(suite); i++) {
        if (!findings[i].problem)
            continue;
        buffer_format(&verdict.lines, "%s: ", grade_name(findings[i].grade));
        add_problem(&verdict.lines, suite_check(suite, i), &findings[i]);
        buffer_add_byte(&verdict.lines, '\n');
    }
    return verdict;
}

void verdict_release(struct check_verdict *verdict)
{
    buffer_free(&verdict->lines);
    buffer_free(&verdict->error);
    buffer_free(&verdict->note);
}
