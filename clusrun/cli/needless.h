/*
 * Typed options that have no effect with this verb, format or transport. The result is still right,
 * so each only gets a notice. conflicts.h refuses the combinations that would make it wrong.
 */
#ifndef CLI_NEEDLESS_H
#define CLI_NEEDLESS_H

#include "clusrun/cli/verb.h"

void needless_announce(const struct invocation *call);

#endif
