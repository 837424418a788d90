/*
 * Nodes get our stdin only with --stdin. Someone who is used to ssh types
 * `clusrun -w n1 'cat >keys' <file`, which would empty `keys` and succeed.
 */
#ifndef RUN_UNREAD_STDIN_H
#define RUN_UNREAD_STDIN_H

#include "clusrun/cli/options.h"

/*
 * For a run that could take --stdin. If stdin is a file that nobody has read and no option uses,
 * this asks on a terminal whether to go on, and gives a notice elsewhere. False means no.
 */
bool unread_stdin_check(const struct options *options, struct error *err);

#endif
