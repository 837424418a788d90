/* The page of a recorded tuning, for `report`. */
#ifndef VERBS_TUNE_REPORT_H
#define VERBS_TUNE_REPORT_H

#include "clusrun/cli/options.h"
#include "clusrun/record/past_run.h"

bool tune_report_is_wanted(const struct options *options, const struct past_run *run);
int tune_report(struct past_run *run, struct error *err); /* returns the exit status */

#endif
