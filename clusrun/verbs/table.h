/* Every verb, in the order of --help. The list ends with NULL, and the first is the default. */
#ifndef VERBS_TABLE_H
#define VERBS_TABLE_H

#include "clusrun/cli/verb.h"

extern const struct verb *const verb_table[];

#endif
