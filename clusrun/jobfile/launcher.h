/*
 * The /bin/sh script that starts a job on its first node. It writes the host files beside itself,
 * gives staged files their names, sets the variables and the streams, and becomes the job.
 */
#ifndef JOBFILE_LAUNCHER_H
#define JOBFILE_LAUNCHER_H

#include "clusrun/jobfile/jobfile.h"
#include "clusrun/model/job.h"
#include "common/buffer.h"

struct launcher {
    const struct jobfile *file;
    const struct job *job;        /* has the run id, the nodes held, and --env */
    const char *origin;           /* the directory here that the job was started from */
    bool uses_addresses;          /* in the host files, in place of names */
    const struct strlist *staged; /* by staging: the name that its source arrives under */
};

/* Appends the script. What cannot be passed on to the job is named in notices. */
bool launcher_write(struct buffer *out, const struct launcher *launcher, struct error *err);

/* A command for the login shell, to free(), that removes paths from the working directory. */
char *launcher_removal(const struct strlist *paths, bool with_directories);

#endif
