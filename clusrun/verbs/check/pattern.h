/*
 * The regular expression of a `match` rule: that of `grep -E`. Threads may share one.
 *
 * regexec is not used on a node's output, since it cannot be interrupted and its time can grow with
 * the square of the text. This reads the text once, following every possible match at the same
 * time.
 */
#ifndef VERBS_CHECK_PATTERN_H
#define VERBS_CHECK_PATTERN_H

#include "common/error.h"

struct check_pattern;

/* NULL also for what grep -E would misread, such as \d. */
struct check_pattern *check_pattern_new(const char *text, struct error *err);
void check_pattern_free(struct check_pattern *pattern); /* accepts NULL */

enum match {
    MATCH_NONE,
    MATCH_FOUND,
    MATCH_TOO_COSTLY /* given up after a fixed amount of work, some tenths of a second */
};

enum match check_pattern_search(const struct check_pattern *pattern, const char *text);

#endif
