#include "clusrun/plan/step_job.h"

#include <stdlib.h>

void step_job_fill(struct step_job *step, const struct job *job, uint64_t index)
{
    struct command *command = &step->job.command;
    step->job = *job;
    command->text = step->text = sweep_fill(command->text, index);
    command->workdir = step->workdir = sweep_fill(command->workdir, index);
    command->remote_input = step->remote_input = sweep_fill(command->remote_input, index);
}

void step_job_release(struct step_job *step)
{
    free(step->text);
    free(step->workdir);
    free(step->remote_input);
}
