/* A closed board in each of check's formats. All append to `out`. */
#ifndef VERBS_CHECK_REPORT_H
#define VERBS_CHECK_REPORT_H

#include "clusrun/verbs/check/board.h"

struct report_style {
    bool colored;
    bool changes_only;
    bool complete; /* every cause gets its line, however many there are */
};

/* The status line, the failures by folded node set, and what the passing checks saw. */
void report_nagios(struct buffer *out, const struct board *board, struct report_style style);
void report_unusable(struct buffer *out, const char *cause); /* the status line for bad input */

void report_json(struct buffer *out, const struct board *board);
void report_prometheus(struct buffer *out, const struct board *board);
void report_junit(struct buffer *out, const struct board *board);

/* For a dry run, of an open board: each check with its nodes, rules and command. */
void report_plan(struct buffer *out, const struct board *board);

#endif
