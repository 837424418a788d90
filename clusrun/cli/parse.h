/* The command line, read into an invocation. Reads no file. */
#ifndef CLI_PARSE_H
#define CLI_PARSE_H

#include "clusrun/cli/verb.h"

/*
 * `words` is argv without the program's name; a password in it is overwritten. The caller clears
 * `call`, whether or not this succeeds.
 */
bool invocation_parse(const struct verb *const *verbs, char **words, struct invocation *call,
                      struct error *err);

void invocation_clear(struct invocation *call);

#endif
