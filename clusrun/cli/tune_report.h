/* The page of a recorded tuning, for `report`. */
#ifndef CLI_TUNE_REPORT_H
#define CLI_TUNE_REPORT_H

#include "clusrun/cli/options.h"
#include "clusrun/record/run.h"

bool tune_report_is_wanted(const struct options *options, const struct run *run);
int tune_report(struct run *run, struct error *err); /* returns the exit status */

#endif
