/* What a tuning has found so far, for people and as tune.json. clusrun-tune(1) describes both. */
#ifndef VERBS_TUNE_OUTCOME_H
#define VERBS_TUNE_OUTCOME_H

#include "clusrun/verbs/tune/tuning.h"

#include <jansson.h>

json_t *outcome_json(const struct tuning *tuning, const char *run_id, const char *program);

/* Takes the winning values from the text of a tune.json. `name` is for messages. */
bool outcome_read_start(const char *name, const struct buffer *text, struct start *start,
                        struct error *err);

/* These append text that is safe for a terminal. */
void outcome_add_trial(struct buffer *out, const struct trial *trial); /* with no newline */
void outcome_add_text(struct buffer *out, const struct tuning *tuning);

/* Adds "NODES: cause" for the nodes that are left out and not yet `told`, which may be NULL. */
struct strlist;
void outcome_list_left_out(struct strlist *lines, const struct tuning *tuning, bool *is_reported);

#endif
