/* The options of `tune`, and the earlier result or HPL.dat that they name, as one request. */
#ifndef VERBS_TUNE_OPTIONS_H
#define VERBS_TUNE_OPTIONS_H

#include "clusrun/cli/options.h"
#include "clusrun/verbs/tune/tuning.h"

bool tune_options_read(const struct options *options, struct tune_options *out, struct error *err);

#endif
