/* From a job file to the steps that carry it out. */
#ifndef CLI_JOB_STEPS_H
#define CLI_JOB_STEPS_H

#include "clusrun/jobfile/jobfile.h"
#include "clusrun/model/job.h"

/*
 * Sets job->routine, and job->plan even on failure. Reads what is staged in, and checks where files
 * are staged out. Relative paths on this machine start at `origin`.
 */
bool job_steps_plan(const struct jobfile *file, const char *origin, bool uses_addresses,
                    struct job *job, struct error *err);

#endif
