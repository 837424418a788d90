/* Options that cannot be used together, or that mean nothing alone. */
#ifndef CLI_CONFLICTS_H
#define CLI_CONFLICTS_H

#include "clusrun/cli/options.h"

/* Call it once every source of options has been added. */
bool conflicts_check(const struct options *options, struct error *err);

#endif
