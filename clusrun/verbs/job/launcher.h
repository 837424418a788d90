/*
 * The /bin/sh script that starts a job on its first node. It writes the host files beside itself,
 * gives staged files their names, sets the variables and the streams, and runs the job. Its last
 * output is the token and the job's exit status, in the form that action/mark.h reads.
 */
#ifndef VERBS_JOB_LAUNCHER_H
#define VERBS_JOB_LAUNCHER_H

#include "clusrun/model/allocation.h"
#include "clusrun/verbs/job/jobfile.h"
#include "common/buffer.h"

/*
 * Where ssh_wrapper.sh goes, as a shell word that the token completes. It is not in /tmp: MPI
 * passes the PATH on to nodes that lack the directory, and there anyone could make it.
 */
#define SSH_WRAPPER_DIRECTORY "\"$HOME\"/.clusrun-job-"

struct job_launcher {
    const struct jobfile *file;
    const char *run_id;
    const struct allocation *held;
    const struct strlist *environment; /* of --env */
    const char *token;                 /* also marks the job's processes on its other nodes */
    const char *origin;                /* the directory here that the job was started from */
    bool uses_addresses;               /* in the host files, in place of names */
    const struct strlist *staged;      /* by staging: the name that its source arrives under */
};

/* Appends the script. What cannot be passed on to the job is named in notices. */
bool launcher_write(struct buffer *out, const struct job_launcher *launcher, struct error *err);

#endif
