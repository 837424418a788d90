/* How a run went, in words. Whatever came from a node is made visible, so a line stays one line. */
#ifndef MODEL_SUMMARY_H
#define MODEL_SUMMARY_H

#include "clusrun/model/tally.h"
#include "common/buffer.h"

#define SUMMARY_UNCONFIRMED_STOP "the stop was not confirmed: the command may still be running"
#define SUMMARY_OUTPUT_OPEN "may be cut short: it was still open after the command had ended"

/* The first column of a line below the counts. */
void summary_add_label(struct buffer *out, const char *label, bool is_failure, bool colored);

/* `exit 3`, `signal KILL`, `connection refused`, or nothing. */
void summary_add_cause(struct buffer *out, const struct result *result);

/* `69 ok, 2 failed, 1 unreachable`, with no newline. */
void summary_add_counts(struct buffer *out, const struct tally *tally);

/*
 * A line of counts; then a line for each kind of failure, unconfirmed stop and note, with its
 * folded node set. Where a kind has very many different causes, the rarer ones share a line.
 */
void summary_add(struct buffer *out, const struct tally *tally, bool colored);

/* A table with a heading and a row a node. */
void summary_add_rows(struct buffer *out, const struct tally *tally);

#endif
