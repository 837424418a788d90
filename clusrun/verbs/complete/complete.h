/* Tab completion, for the scripts in clusrun/install. It runs nothing on any node. */
#ifndef VERBS_COMPLETE_COMPLETE_H
#define VERBS_COMPLETE_COMPLETE_H

#include "clusrun/cli/verb.h"

/*
 * `line` is a command line up to the cursor, the program's name included. Returns what its last
 * word may become, a line each, to free(). With no lines, the shell offers files.
 */
char *complete_line(const struct verb *const *verbs, const char *line);

#endif
