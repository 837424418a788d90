/* What a tuning has found so far, as text and as files. See clusrun-tune(1). */
#ifndef VERBS_TUNE_OUTCOME_H
#define VERBS_TUNE_OUTCOME_H

#include "clusrun/verbs/tune/files.h"
#include "clusrun/verbs/tune/tuning.h"

/* tune.json, HPL.dat and the page. They are stored, and --format prints one of them. */
struct tuned_files outcome_render(const struct tuning *tuning, const char *run_id,
                                  const char *program);
void outcome_release(struct tuned_files *files);

/* These append text that is safe for a terminal. */
void outcome_add_trial(struct buffer *out, const struct trial *trial); /* with no newline */
void outcome_add_text(struct buffer *out, const struct tuning *tuning);

/*
 * Adds "NODES: cause" for the nodes that are left out. `is_reported`, unless NULL, is by rank:
 * nodes that are marked there are skipped, and the others get marked.
 */
void outcome_list_left_out(struct strlist *lines, const struct tuning *tuning, bool *is_reported);

#endif
