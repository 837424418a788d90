/* A sweep's job as one of its steps sees it, with the index in place of each star. */
#ifndef PLAN_STEP_JOB_H
#define PLAN_STEP_JOB_H

#include "clusrun/model/job.h"

/* A plain value. It borrows all else from the sweep's job. */
struct step_job {
    struct job job;
    char *text;
    char *workdir;
    char *remote_input;
};

void step_job_fill(struct step_job *step, const struct job *job, uint64_t index);
void step_job_release(struct step_job *step); /* accepts `{0}` */

#endif
