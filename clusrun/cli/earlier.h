/* What `resume` and `rerun` share: holding a recorded run to the config as it is now. */
#ifndef CLI_EARLIER_H
#define CLI_EARLIER_H

#include "clusrun/cli/options.h"
#include "clusrun/model/job.h"

/* Whether a recorded path was a stream, which cannot be read a second time. */
bool earlier_is_stream(const char *path);

/* The wanted nodes, or all that a job file holds, as the text of a node set. To free(). */
char *earlier_node_list(const struct job *job);

/*
 * Clears in `allowed` (by rank) the nodes that the config's exclude, exclude-group and where leave
 * out at present. `options` have the recorded ones.
 */
bool earlier_apply_exclusions(const struct options *options, const struct job *job, bool *allowed,
                              struct error *err);

/* Applies the limits of the template that `options` name, if any, to them and the wanted nodes. */
bool earlier_enforce_template(struct options *options, const struct job *job, struct error *err);

#endif
