/* What one check found on one node, judged by the rules that need no other node. */
#ifndef VERBS_CHECK_FINDING_H
#define VERBS_CHECK_FINDING_H

#include "clusrun/verbs/check/script.h"

/* A plain value that owns its texts. `{0}` is a check that gave no answer, and so did not pass. */
struct finding {
    char *value;   /* stdout without the blanks around it, or its start; NULL if it never ended */
    char *digest;  /* of the whole of a long value that `same` compares, else NULL */
    char *remark;  /* the last line of stderr, or NULL */
    char *problem; /* why it failed, or NULL; it leaves out the node's name, so equal ones fold */
    double number;
    enum grade grade;  /* of the problem; see finding_grade */
    uint64_t duration; /* milliseconds */
    int exit;
    bool is_done; /* the check has ended, well or not */
    bool is_cut;  /* `value` is only the start */
    bool has_exit;
    bool has_number;
    bool has_changed;   /* since the round before: see matrix_end_round */
    bool is_tied;       /* it has its grade only because no value is the usual one */
    bool is_comparable; /* the command worked, so its value may be compared with others */
};

/* Our wall clock in milliseconds, surely before the check started and surely after it ended. */
struct time_span {
    int64_t from;
    int64_t to;
};

void finding_judge(struct finding *finding, const struct check *check,
                   const struct check_answer *answer, struct time_span span);

/* Makes it done and failed. Of the worst problems, the first stays. */
void finding_fail(struct finding *finding, enum grade grade, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

enum grade finding_grade(const struct finding *finding); /* unknown if it is not done */

char *finding_excerpt(const struct finding *finding); /* the value, short and quoted; to free() */

void finding_clear(struct finding *finding);

#endif
