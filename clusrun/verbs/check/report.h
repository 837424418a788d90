/* The matrix of a finished round in each of check's formats. All append to `out`. */
#ifndef VERBS_CHECK_REPORT_H
#define VERBS_CHECK_REPORT_H

#include "clusrun/verbs/check/matrix.h"

#include <jansson.h>

struct report_style {
    bool colored;
    bool changes_only; /* only what differs from the round before */
    bool since_only;   /* only what differs from the run of --since */
    bool complete;     /* every cause gets its line, however many there are */
};

/* The status line, the failures by folded node set, and what the passing checks saw. */
void report_nagios(struct buffer *out, const struct matrix *matrix, struct report_style style);
void report_unusable(struct buffer *out, const char *cause); /* the status line for bad input */

void report_json(struct buffer *out, const struct matrix *matrix);
void report_json_lines(struct buffer *out, const struct matrix *matrix); /* only its `nodes` */
void report_prometheus(struct buffer *out, const struct matrix *matrix);
void report_junit(struct buffer *out, const struct matrix *matrix);

/* For --dry-run, before any round: each check with its nodes, rules and command. */
void report_plan(struct buffer *out, const struct matrix *matrix);
json_t *report_plan_json(const struct matrix *matrix, size_t index); /* of one check */

#endif
