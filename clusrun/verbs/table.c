#include "clusrun/verbs/table.h"

/* Each NAME stands for the `NAME_verb` that verbs/NAME/verb.c defines. */
// clang-format off
#define VERBS(ROW) \
    ROW(run) \
    ROW(attach) \
    ROW(resume) \
    ROW(rerun) \
    ROW(put) \
    ROW(get) \
    ROW(check) \
    ROW(shell) \
    ROW(job) \
    ROW(usage) \
    ROW(tune) \
    ROW(nodes) \
    ROW(history) \
    ROW(report) \
    ROW(keyscan) \
    ROW(connections)
// clang-format on

#define DECLARE(name) extern const struct verb name##_verb;
#define LIST(name) &name##_verb,

VERBS(DECLARE)
const struct verb *const verb_table[] = {VERBS(LIST) NULL};
