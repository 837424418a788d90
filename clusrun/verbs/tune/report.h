/* The page of a recorded tuning, for `report`. */
#ifndef VERBS_TUNE_REPORT_H
#define VERBS_TUNE_REPORT_H

#include "clusrun/record/past_run.h"

int tune_report(const struct past_run *run, struct error *err); /* returns the exit status */

#endif
