/* The rules that hold one node against the others: `same` and `outlier`. */
#ifndef VERBS_CHECK_PEERS_H
#define VERBS_CHECK_PEERS_H

#include "clusrun/verbs/check/finding.h"

/* Fails those of one check's sound findings that stand out. */
void peers_judge(const struct check *check, struct finding *const *findings, size_t count);

#endif
