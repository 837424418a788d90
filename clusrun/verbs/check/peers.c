#include "clusrun/verbs/check/peers.h"

#include "common/alloc.h"
#include "common/number.h"
#include "common/table.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The nodes that have the same value. */
struct value_group {
    const struct finding *first;
    size_t size;
};

static struct value_group *group_of(struct table *groups, const struct finding *finding)
{
    const char *key = finding->digest ? finding->digest : finding->value;
    /* With its NUL, a digest cannot be mistaken for a value that spells it. */
    struct value_group *group =
        table_ensure(groups, key, strlen(key) + (finding->digest != NULL), sizeof *group);
    if (!group->first)
        group->first = finding;
    return group;
}

static void judge_same(enum grade grade, struct finding *const *findings, size_t count)
{
    struct table *groups = table_new();
    const struct value_group *largest = NULL;
    size_t most = 0;
    for (size_t i = 0; i < count; i++) {
        struct value_group *group = group_of(groups, findings[i]);
        if (++group->size >= most) {
            largest = group->size > most ? group : NULL;
            most = group->size;
        }
    }
    /* In a tie nothing says which side is right, so neither passes. */
    char *usual = largest ? finding_excerpt(largest->first) : NULL;
    for (size_t i = 0; i < count; i++) {
        if (group_of(groups, findings[i]) == largest)
            continue;
        enum grade before = findings[i]->grade;
        char *seen = finding_excerpt(findings[i]);
        if (usual)
            finding_fail(findings[i], grade, "%s, where most have %s", seen, usual);
        else
            finding_fail(findings[i], grade, "%s, and no one value is the most common", seen);
        if (findings[i]->grade != before)
            findings[i]->is_tied = group_of(groups, findings[i])->size == most;
        free(seen);
    }
    free(usual);
    table_free(groups, free);
}

static double median_of(struct finding *const *findings, size_t count)
{
    double *numbers = alloc_zeroed(count, sizeof *numbers);
    size_t known = 0;
    for (size_t i = 0; i < count; i++)
        if (findings[i]->has_number)
            numbers[known++] = findings[i]->number;
    qsort(numbers, known, sizeof *numbers, compare_doubles);
    double median = known ? numbers[(known - 1) / 2] / 2 + numbers[known / 2] / 2 : 0;
    free(numbers);
    return median;
}

static bool is_outlier(double number, double median, const struct bound *limit)
{
    if (isinf(number) || isinf(median))
        return number != median;
    double allowed = limit->is_percent ? fabs(median) / 100 * limit->number : limit->number;
    /* In binary, 1.1 is a little more than 0.1 from 1. */
    double rounding = 4 * DBL_EPSILON * fmax(fabs(number), fabs(median));
    return fabs(number - median) > allowed + rounding;
}

static void judge_outliers(enum grade grade, const struct bound *limit,
                           struct finding *const *findings, size_t count)
{
    double median = median_of(findings, count);
    char *middle = isinf(median) ? alloc_text("unlimited") : alloc_format("%.15g", median);
    /* Between two equal halves, the median is near no node. */
    bool is_tie = true;
    for (size_t i = 0; i < count; i++)
        is_tie &= !findings[i]->has_number || is_outlier(findings[i]->number, median, limit);
    for (size_t i = 0; i < count; i++) {
        if (!findings[i]->has_number || !is_outlier(findings[i]->number, median, limit) ||
            !grade_is_worse(grade, findings[i]->grade))
            continue;
        finding_fail(findings[i], grade, "%s is more than %s from the median, %s",
                     findings[i]->value, limit->text, middle);
        findings[i]->is_tied = is_tie;
    }
    free(middle);
}

void peers_judge(const struct check *check, struct finding *const *findings, size_t count)
{
    if (check->same)
        judge_same(check->severity, findings, count);
    for (enum grade grade = GRADE_WARNING; grade <= GRADE_CRITICAL; grade++)
        if (check->outlier.bounds[grade].text)
            judge_outliers(grade, &check->outlier.bounds[grade], findings, count);
}
