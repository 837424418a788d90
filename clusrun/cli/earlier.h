/* What `resume` and `rerun` share: holding a recorded run to the config as it is now. */
#ifndef CLI_EARLIER_H
#define CLI_EARLIER_H

#include "clusrun/cli/options.h"
#include "clusrun/model/job.h"

/* Whether a recorded path was a stream, which cannot be read a second time. */
bool earlier_is_stream(const char *path);

/* The wanted nodes, or all that a job file holds, as the text of a node set. To free(). */
char *earlier_node_list(const struct job *job);

/* Applies the limits of the template that `options` name, if any, to them and the wanted nodes. */
bool earlier_enforce_template(struct options *options, const struct job *job, struct error *err);

#endif
