/* The options of `tune`, and the earlier result or HPL.dat that they name, as one request. */
#ifndef VERBS_TUNE_OPTIONS_H
#define VERBS_TUNE_OPTIONS_H

#include "clusrun/cli/options.h"
#include "clusrun/verbs/tune/tuning.h"

bool wishes_from_options(const struct options *options, struct wishes *wishes, struct error *err);

#endif
