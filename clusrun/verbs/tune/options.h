/* The options of `tune`, and the earlier result or HPL.dat that they name, as one value. */
#ifndef VERBS_TUNE_OPTIONS_H
#define VERBS_TUNE_OPTIONS_H

#include "clusrun/cli/options.h"
#include "clusrun/verbs/tune/tuning.h"

bool tune_options_read(const struct options *options, struct tune_options *out, struct error *err);

/* Takes one of the options that the above has to parse itself, such as --grid or --memory. */
bool tune_options_set(struct tune_options *out, enum option_id id, const char *text,
                      struct error *err);

#endif
