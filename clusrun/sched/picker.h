/*
 * Chooses the next node of a round under --max-per and --batch-by. It does no I/O.
 *
 * Each value of a limited attribute has N places. A node takes a place in each of its values, and
 * gives them back only by ending ok. A node that was down before the round holds its places from
 * the start, even beyond N, and runs in them; but no more than N of a value ever run at once.
 *
 * --batch-by sorts the nodes into stages, one for each value, and the nodes that are taken at one
 * time are all of one stage. Without it there is one stage.
 *
 * The next node is always the first that the limits allow: those that are down, then the others,
 * each in the order of the selection. Without either option it is simply the next wanted one.
 */
#ifndef SCHED_PICKER_H
#define SCHED_PICKER_H

#include "clusrun/model/grouping.h"
#include "clusrun/model/round.h"

struct picker;

/* Both must outlive it. Each node that is wanted or down must have the attributes. */
struct picker *picker_new(const struct targets *targets, const struct round *round);
void picker_free(struct picker *picker);

/* Whether a node may be taken now. If not, and no taken node is left to end, none ever will. */
bool picker_peek(struct picker *picker, size_t *rank);

bool picker_take(struct picker *picker, size_t *rank); /* takes that node */
void picker_end(struct picker *picker, size_t rank, bool ok);

size_t picker_stage(const struct picker *picker, size_t rank);

/* Adds the nodes of a stage that were not taken yet, and still can be. */
void picker_list_stage(const struct picker *picker, size_t stage, struct node_group *nodes);

/* Once the round is over: which limit kept this node out, and what to do; or NULL. */
const char *picker_why_not(struct picker *picker, size_t rank);

#endif
