/* Which checks are meant for which nodes, by their `nodes`. Once made, threads may read it. */
#ifndef VERBS_CHECK_COVERAGE_H
#define VERBS_CHECK_COVERAGE_H

#include "clusrun/cli/verb.h"
#include "clusrun/record/manifest.h"
#include "clusrun/verbs/check/suite.h"
#include "hostlists/selection.h"

struct coverage;

/*
 * NULL when a check's `nodes` is bad. The suite must outlive it. The selection gives groups and
 * patterns their meaning, and may be NULL if no check has `nodes`.
 */
struct coverage *coverage_new(const struct suite *suite, const struct node *nodes, size_t count,
                              struct selection *selection, struct error *err);

/* The same for a run that has nodes but no selection, as a recorded one. */
struct coverage *coverage_of_run(const struct suite *suite, const struct manifest *manifest,
                                 const struct invocation *call, struct error *err);
void coverage_free(struct coverage *coverage); /* accepts NULL */

const struct suite *coverage_suite(const struct coverage *coverage);
bool coverage_has(const struct coverage *coverage, size_t rank, size_t index);
bool coverage_is_empty(const struct coverage *coverage); /* no check is for any node */

#endif
