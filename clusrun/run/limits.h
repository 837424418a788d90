/* Holds a run to the config as it is now: the limits of its template, and the exclusions. */
#ifndef RUN_LIMITS_H
#define RUN_LIMITS_H

#include "clusrun/cli/verb.h"
#include "clusrun/record/manifest.h"

/*
 * Applies the limits of the template, if any, to the call's options and to the wanted nodes (by
 * rank; NULL means all). A call with no config, as for a recorded run, has the config read for it.
 */
bool limits_enforce(const struct invocation *call, const struct manifest *manifest,
                    const bool *wanted, struct error *err);

/*
 * Clears in `allowed` (by rank) the nodes that the config's exclude, exclude-group and where leave
 * out at present. The call has the recorded options.
 */
bool limits_apply_exclusions(const struct invocation *call, const struct manifest *manifest,
                             bool *allowed, struct error *err);

/* Selects the manifest's nodes again, under the filters that `call` has, whose --nodes this sets.
 */
struct selection *limits_select_again(const struct invocation *call,
                                      const struct manifest *manifest, struct error *err);

#endif
