/* --on-fail and --max-actions. Without --on-fail, these do nothing. */
#ifndef VERBS_CHECK_ON_FAIL_H
#define VERBS_CHECK_ON_FAIL_H

#include "clusrun/run/run.h"
#include "clusrun/verbs/check/matrix.h"

bool on_fail_check(const struct run *run, const struct options *options, struct error *err);

void on_fail_describe(struct buffer *out, const struct options *options); /* for --dry-run */

/* After the only round. Says on stderr what was done. Returns the signal that stopped it, or 0. */
int on_fail_act(struct run *run, const struct options *options, const struct matrix *matrix);

#endif
