/* srun's command line, and what it prints. This does no I/O. */
#ifndef TRANSPORT_SLURM_SRUN_H
#define TRANSPORT_SLURM_SRUN_H

#include "clusrun/transport/slurm/step.h"

/* All that comes before the program, for one task on each of the nodes. */
void srun_add_arguments(struct strlist *arguments, const struct step_settings *settings,
                        const struct strlist *names);

/* What a task printed, or NULL for a line of srun's own. */
const char *srun_after_label(const char *line, size_t *task);

struct srun_report {
    size_t task; /* by srun's label, which a node cannot choose */
    enum agent_report kind;
    unsigned number;
    const char *text; /* points into the line */
};

/* False for anything else, such as what a site's task prolog prints. */
bool srun_read_report(const char *line, struct srun_report *report);

/* Calls `failed` for each node that a line of srun's own gives up on. The line is edited. */
void srun_read_failures(char *line,
                        void (*failed)(void *owner, const char *name, const char *cause),
                        void *owner);

#endif
