/* Lists what a `put` sends to each node, and checks it before any connection. */
#ifndef VERBS_PUT_SOURCES_H
#define VERBS_PUT_SOURCES_H

#include "clusrun/run/plan.h"
#include "clusrun/verbs/put/put.h"

/*
 * Fills in the plan's trees and targets from the request's paths, given its settings. With
 * `has_mode` among those, the files get `mode`. The digest differs once any source has changed.
 */
bool put_list_sources(struct put_plan *plan, const struct action_request *request, mode_t mode,
                      struct digest *digest, struct error *err);

#endif
