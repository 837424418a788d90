/*
 * Typed options that change nothing beside the verb, the format or the transport. The result is
 * right all the same, so each gets a notice; conflicts.h refuses those that would make it wrong.
 */
#ifndef CLI_NEEDLESS_H
#define CLI_NEEDLESS_H

#include "clusrun/cli/verb.h"

void needless_announce(const struct invocation *call);

#endif
