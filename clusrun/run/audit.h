/* The lines in syslog for `audit: syslog`: one as a run's first round begins, and one at its end.
 */
#ifndef RUN_AUDIT_H
#define RUN_AUDIT_H

#include "clusrun/model/round.h"
#include "clusrun/model/tally.h"
#include "clusrun/record/manifest.h"

struct audit;

/* `call` is the verb that was typed. The line has no option's value, as those may be secret. */
struct audit *audit_start(const char *call, const struct manifest *manifest,
                          const struct targets *targets, const struct round *round);

/* These two accept NULL. The second frees it, and reports the last round. */
void audit_note_round(struct audit *audit, const struct tally *tally, struct round_end end);
void audit_end(struct audit *audit);

#endif
