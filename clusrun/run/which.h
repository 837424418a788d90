/* The WHICH of @last:WHICH and @run:RUN:WHICH: some of a run's nodes, by how they fared. */
#ifndef RUN_WHICH_H
#define RUN_WHICH_H

#include "clusrun/record/past_run.h"

const char *which_at(size_t index); /* NULL past the last */

bool which_check(const char *which, struct error *err); /* lists them all if it is none */

/* Adds the names in the order of rank. `which` must have passed the check. */
bool which_add_nodes(struct past_run *run, const char *which, struct strlist *out,
                     struct error *err);

#endif
