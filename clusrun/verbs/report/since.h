/* `report RUN --since RUN`: finds the other run, and shows the nodes that differ. */
#ifndef VERBS_REPORT_SINCE_H
#define VERBS_REPORT_SINCE_H

#include "clusrun/cli/options.h"
#include "clusrun/record/past_run.h"

int report_since(const struct options *options, struct past_run *run,
                 struct error *err); /* returns the exit status */

#endif
