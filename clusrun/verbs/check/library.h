/* Where checks come from: a path, the config folders, or the files built into the program. */
#ifndef VERBS_CHECK_LIBRARY_H
#define VERBS_CHECK_LIBRARY_H

#include "clusrun/cli/options.h"
#include "clusrun/verbs/check/suite.h"
#include "common/strlist.h"

/*
 * Reads each FILE or NAME, or returns NULL. Relative files start at `cwd`, or here if that is NULL.
 * Adds where each was found to `sources`, and applies --only and --skip.
 */
struct suite *library_load(const struct strlist *words, const struct options *options,
                           const char *cwd, struct strlist *sources, struct error *err);

bool library_is_shipped(const struct check *check); /* it is built into the program */

#endif
