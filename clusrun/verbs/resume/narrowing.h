/* The options -w and -x of `resume`, which hold for one call. */
#ifndef VERBS_RESUME_NARROWING_H
#define VERBS_RESUME_NARROWING_H

#include "clusrun/cli/verb.h"
#include "clusrun/record/manifest.h"

/* By rank, the nodes that they allow, to free(); NULL for bad input. Restore the options first. */
bool *narrowing_allowed(const struct invocation *call, const struct manifest *manifest,
                        struct error *err);

#endif
