/* The latest result of every node of a run. Used by one thread at a time. */
#ifndef MODEL_TALLY_H
#define MODEL_TALLY_H

#include "clusrun/model/result.h"
#include "clusrun/model/sweep.h"
#include "hostlists/node.h"

struct sweep_tally;
struct tally;

/* Every node starts as skipped. The nodes must outlive the tally. */
struct tally *tally_new(const struct node *nodes, size_t count);
void tally_free(struct tally *tally); /* accepts NULL */

void tally_set(struct tally *tally, size_t rank, const struct result *result); /* copies it */

/*
 * Makes the counts and statuses those of the sweep's indexes. A node's result is then one that is
 * running, or else its first that is not ok, if any. Does nothing for no sweep, or the second time.
 */
void tally_expect_sweep(struct tally *tally, const struct sweep *sweep);
struct sweep_tally *tally_of_sweep(const struct tally *tally); /* or NULL */

/* The names of a runbook's `steps`, which the results count in. It copies them; at first none. */
void tally_name_steps(struct tally *tally, const struct strlist *steps);
const struct strlist *tally_steps(const struct tally *tally);

size_t tally_size(const struct tally *tally);
const struct node *tally_node(const struct tally *tally, size_t rank);
const struct result *tally_result(const struct tally *tally, size_t rank);
size_t tally_count(const struct tally *tally, enum state state);

bool tally_lacks_output(const struct tally *tally); /* some result has an output_error */

bool tally_is_all_ok(const struct tally *tally);

/* 0 when every node is ok and none would change, else 1. Both are 4 while any node is running. */
int tally_status(const struct tally *tally);

/* For -S: the highest remote status; 255 for a node that is not ok and has none above 0. */
int tally_highest_status(const struct tally *tally);

#endif
