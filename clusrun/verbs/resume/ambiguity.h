/* Keeps `resume` from going on with another run than the user means. */
#ifndef VERBS_RESUME_AMBIGUITY_H
#define VERBS_RESUME_AMBIGUITY_H

#include "clusrun/cli/verb.h"
#include "clusrun/record/manifest.h"

/*
 * For a run that is resumed without giving its id. If its nodes came from another run that is
 * still unfinished, the user may well mean that one: this fails, and tells what to type.
 * `given` is NULL for the last run. One that was given by its name or its directory can be mistaken
 * only for a run that had the same.
 */
bool ambiguity_check(const struct invocation *call, const struct manifest *last, const char *given,
                     struct error *err);

#endif
