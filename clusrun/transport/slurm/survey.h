/* Which nodes Slurm will start tasks on, from the lines of sinfo and squeue. This does no I/O. */
#ifndef TRANSPORT_SLURM_SURVEY_H
#define TRANSPORT_SLURM_SURVEY_H

#include "common/error.h"
#include "common/strlist.h"

struct slurm_survey;

/* `job` is the allocation that we are in, and `partitions` a list to keep to. Each may be NULL. */
struct slurm_survey *survey_new(const char *job, const char *partitions);
void survey_free(struct slurm_survey *survey);

void survey_sinfo_arguments(const struct slurm_survey *survey, struct strlist *arguments);
void survey_read_sinfo(struct slurm_survey *survey, char *line); /* edits the line */

/* Only inside a job. */
void survey_squeue_arguments(const struct slurm_survey *survey, struct strlist *arguments);
void survey_read_squeue(struct slurm_survey *survey, const char *line);

/* Nodes that agree in both members can share an srun. Inside a job, both are empty. */
struct node_class {
    const char *partition;
    const char *state; /* one node that is busy would keep those that are free waiting */
};

/* Fails, and says why, for a node that Slurm will not start a task on. */
bool survey_classify(const struct slurm_survey *survey, const char *name,
                     struct node_class *node_class, struct error *err);

#endif
