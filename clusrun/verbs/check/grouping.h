/* Nodes gathered by what there is to say of them, for the lines below the status line. */
#ifndef VERBS_CHECK_GROUPING_H
#define VERBS_CHECK_GROUPING_H

#include "clusrun/verbs/check/report.h"

/* What all lines of a grouping start with. */
struct heading {
    enum grade grade;
    const char *subject;
    int width; /* of the subject's column */
};

struct grouping;

struct grouping *grouping_new(void);
void grouping_add(struct grouping *grouping, const char *text, const char *node); /* keeps `node` */

/* A line for each text, the largest group first; the rarest may share one. Frees the grouping. */
void grouping_finish(struct grouping *grouping, struct buffer *out, struct heading heading,
                     struct report_style style);

/* visible_text, and `|` spelled out as well: Nagios takes what follows one for performance data. */
void grouping_add_text(struct buffer *out, const char *text);

#endif
