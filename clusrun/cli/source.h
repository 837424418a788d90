/* What a run sends from this machine. A resumed run must send the other nodes the same. */
#ifndef CLI_SOURCE_H
#define CLI_SOURCE_H

#include "clusrun/cli/options.h"
#include "clusrun/copy/digest.h"
#include "clusrun/model/job.h"

/* Puts the digest on record. False if the job is resumed, and the record has another. */
bool source_is_same(struct job *job, const struct digest *digest);

/* The `plan` of the verb `run`, which has one only with --script. */
bool source_plan_script(const struct options *options, const char *cwd, struct job *job,
                        struct error *err);

#endif
