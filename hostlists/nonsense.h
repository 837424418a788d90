/* A command may print a message and exit with 0, and every word of that could be a host's name. */
#ifndef HOSTLISTS_NONSENSE_H
#define HOSTLISTS_NONSENSE_H

#include "common/error.h"

/*
 * Fails if a line that should name nodes has a word that messages have, such as `error` or jq's
 * `null`; or, if `is_strict`, any two words of letters alone.
 */
bool nonsense_check(const char *line, bool is_strict, struct error *err);

#endif
