/* One node's findings as an ordinary task's result and output: for a step, and for the record. */
#ifndef VERBS_CHECK_VERDICT_H
#define VERBS_CHECK_VERDICT_H

#include "clusrun/model/result.h"
#include "clusrun/verbs/check/finding.h"

/* A plain value. The result borrows from the others, and from the `ending` that it was made of. */
struct check_verdict {
    struct result result; /* failed if a check is critical or unknown; warnings are a note */
    struct buffer lines;  /* one for each check that failed */
    struct buffer error;
    struct buffer note;
};

/* `findings` has one for each check of the suite. `ending` is how the node's task ended. */
struct check_verdict verdict_of(const struct suite *suite, const struct finding *findings,
                                const struct result *ending);
void verdict_release(struct check_verdict *verdict); /* accepts `{0}` */

#endif
