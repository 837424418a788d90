/* A verb's --help, made from the tables of verbs, options and switches. */
#ifndef CLI_HELP_H
#define CLI_HELP_H

#include "clusrun/cli/verb.h"

char *help_text(const struct invocation *call); /* to free() */

#endif
