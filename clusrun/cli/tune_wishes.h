/* The options of `tune`, and the earlier result or HPL.dat that they name, as one request. */
#ifndef CLI_TUNE_WISHES_H
#define CLI_TUNE_WISHES_H

#include "clusrun/cli/options.h"
#include "clusrun/tune/tuning.h"

bool wishes_from_options(const struct options *options, struct wishes *wishes, struct error *err);

#endif
