/*
 * Stops a job's processes, by running one action on every node that the job holds (two at least).
 * It uses the place's link for the first node, or leaves that out if the link is NULL, and logs in
 * to the others. It takes a bounded time for each node, and cannot itself be stopped.
 */
#ifndef VERBS_JOB_STOP_H
#define VERBS_JOB_STOP_H

#include "clusrun/action/sequence.h"
#include "clusrun/model/allocation.h"

/*
 * The result goes to sequence_next: ok if all nodes confirm, else an error that names those that
 * did not. All arguments must last until the close.
 */
struct job_stop *job_stop_start(const struct action *action, const struct allocation *held,
                                const struct place *place, struct sequence *sequence);
void job_stop_close(struct job_stop *stop); /* accepts NULL */

#endif
