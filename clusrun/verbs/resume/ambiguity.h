/* Keeps `resume` from going on with another run than the user means. */
#ifndef VERBS_RESUME_AMBIGUITY_H
#define VERBS_RESUME_AMBIGUITY_H

#include "clusrun/cli/verb.h"
#include "clusrun/record/manifest.h"

/*
 * For a run that is resumed without giving its id. If its nodes came from another run that is
 * still unfinished, the user may well mean that one: this fails, and tells what to type.
 * A run that was given `by_directory` can be mistaken only for one that had the same directory.
 */
bool ambiguity_check(const struct invocation *call, const struct manifest *last, bool by_directory,
                     struct error *err);

#endif
