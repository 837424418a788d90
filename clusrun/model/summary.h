/* How a run went, in words. Whatever came from a node is made visible, so a line stays one line. */
#ifndef MODEL_SUMMARY_H
#define MODEL_SUMMARY_H

#include "clusrun/model/grouping.h"
#include "clusrun/model/tally.h"

/* Adds a node to the group whose key is its cause, as step_add_cause writes it. */
void summary_group_by_cause(struct grouping *causes, const struct tally *tally, size_t rank);

/* `69 ok, 2 failed, 1 unreachable`, with no newline. */
void summary_add_counts(struct buffer *out, const struct tally *tally);

/*
 * A line of counts; then a line for each cause of failure and each remark, with its folded node
 * set. Where a state or remark has very many different causes, the rarer ones share a line. With
 * steps, the nodes that were left part-way follow the causes.
 */
void summary_add(struct buffer *out, const struct tally *tally, bool colored);

/* A table with a heading and a row a node. */
void summary_add_rows(struct buffer *out, const struct tally *tally);

#endif
