/*
 * The slurm transport: nodes are reached through srun's launch tree. It asks Slurm which of the
 * job's nodes can be used, and starts one srun for hundreds of them when the first is wanted.
 * That srun stays until the close, so batches, verifying and further commands start no other.
 */
#ifndef TRANSPORT_SLURM_SLURM_H
#define TRANSPORT_SLURM_SLURM_H

#include "clusrun/model/targets.h"
#include "clusrun/transport/link.h"

#include <uv.h>

/* Whether the job asks only for what can be done this way. Starts nothing. */
bool slurm_check(const struct targets *targets, struct error *err);

char *slurm_describe(void); /* for a dry run, to free() */

/* A run has one of these, and so one loop. */
struct slurm;

struct slurm *slurm_new(uv_loop_t *loop, const struct targets *targets, const bool *wanted,
                        size_t window);
void slurm_close(struct slurm *slurm); /* after its links; gives the nodes back; accepts NULL */

/* `node` is one of the job's. */
struct link *slurm_open(struct slurm *slurm, const struct node *node,
                        const struct link_events *events, void *owner);

#endif
