/*
 * One srun, with an agent on each of its nodes. They open together, once every agent has answered.
 * srun is of no use while one of its nodes is missing, so then that node fails and srun is started
 * again for the rest. No command has been sent by that time.
 */
#ifndef TRANSPORT_SLURM_STEP_H
#define TRANSPORT_SLURM_STEP_H

#include "clusrun/transport/slurm/node.h"

struct slurm_step;

struct step_settings {
    uv_loop_t *loop;
    const char *job;       /* the allocation that we are in, or NULL to make one */
    const char *partition; /* to make it in; copied */
    uint64_t timeout;      /* for the allocation and the agents' answers */
    size_t window;
};

struct slurm_step *step_new(const struct step_settings *settings);
void step_close(struct slurm_step *step); /* before its nodes are freed */

void step_add(struct slurm_step *step, struct slurm_node *node); /* before the start */
size_t step_size(const struct slurm_step *step);
void step_start(struct slurm_step *step); /* does nothing the second time */

#endif
