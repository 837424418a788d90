/*
 * Marks the processes that a job starts on its other nodes, so that a stop can find them there.
 * A wrapper for ssh on the job's PATH sets a variable before each command for one of those nodes.
 */
#ifndef VERBS_JOB_SSH_WRAPPER_H
#define VERBS_JOB_SSH_WRAPPER_H

#include "common/buffer.h"

/*
 * As a shell word that the token completes. It is not in /tmp: MPI passes the PATH on to nodes
 * that lack the directory, and there anyone could make it.
 */
#define SSH_WRAPPER_DIRECTORY "\"$HOME\"/.clusrun-job-"

/*
 * Appends shell text for a script with hosts.pbs beside it. That sets $clusrun_wrapper to the
 * directory, if it could be made; the script is to put it on the PATH, and to remove it.
 */
void ssh_wrapper_add(struct buffer *out, const char *token);

#endif
