/* What a recorded check found, for --since. */
#ifndef VERBS_CHECK_SINCE_H
#define VERBS_CHECK_SINCE_H

#include "clusrun/verbs/check/suite.h"

#define FINDINGS_FILE "findings.jsonl" /* a line for each node, as in the json format */

enum change {
    CHANGE_NONE,
    CHANGE_NEW,   /* it fails, and did not, or less badly */
    CHANGE_EASED, /* it fails less badly */
    CHANGE_MENDED,
    CHANGE_COUNT
};

struct since;

/*
 * For a name, it takes the newest check of that name that has ended. NULL means bad input. If
 * `may_be_first`, a run that cannot be read is only a notice, and counts as having found nothing.
 */
struct since *since_open(const char *reference, bool may_be_first, struct error *err);
void since_free(struct since *since); /* accepts NULL */

const char *since_run_id(const struct since *since); /* NULL if there was no such run */

/* `check` is NULL to ask whether the node got through its checks: if not, it is critical. */
enum change since_change(const struct since *since, const char *node, const char *check,
                         enum grade now);

const char *change_name(enum change change); /* NULL for none */

#endif
