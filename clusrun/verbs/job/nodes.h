/* The nodes that a job file may use: the selection, narrowed by its queue and its route. */
#ifndef VERBS_JOB_NODES_H
#define VERBS_JOB_NODES_H

#include "clusrun/cli/verb.h"
#include "clusrun/verbs/job/placement.h"
#include "hostlists/selection.h"

/* A plain value that owns all it points to. */
struct job_nodes {
    struct selection *selection;
    struct node *nodes;
    struct offer offer;
};

/* `group` is the queue if that names no template, else NULL. Always release `found`. */
bool job_nodes_find(struct job_nodes *found, const struct invocation *call,
                    const struct jobfile *file, const char *group, struct error *err);
void job_nodes_release(struct job_nodes *found);

#endif
