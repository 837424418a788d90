/* The regular expression of a `match` rule: that of `grep -E`, tried on each line. */
#ifndef CHECK_PATTERN_H
#define CHECK_PATTERN_H

#include "common/error.h"

#include <regex.h>

/* NULL also for what regcomp would misread, such as \d, or would take very long over. */
regex_t *check_pattern_new(const char *text, struct error *err);
void check_pattern_free(regex_t *pattern); /* accepts NULL */

#endif
