/* The rules that compare one node with the others: `same` and `outlier`. */
#ifndef VERBS_CHECK_PEERS_H
#define VERBS_CHECK_PEERS_H

#include "clusrun/verbs/check/finding.h"

/* Fails the findings that stand out. All must be comparable, and of this check. */
void peers_judge(const struct check *check, struct finding *const *findings, size_t count);

#endif
