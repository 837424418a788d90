/* The nodes that a call's options select: the one way from options to hostlists/selection.h. */
#ifndef RUN_SELECT_H
#define RUN_SELECT_H

#include "clusrun/cli/verb.h"
#include "clusrun/record/manifest.h"
#include "hostlists/selection.h"

/* What to select when neither the call, the environment nor the config names any nodes. */
enum unselected {
    UNSELECTED_ASKS,     /* whether to use all, on a terminal; an error elsewhere */
    UNSELECTED_MEANS_ALL /* for verbs that only read */
};

/*
 * Applies the default nodes, @last and a template's limit. The caller frees the selection. Under
 * --allow-empty it may have no nodes, and the verb then does nothing and exits 0.
 */
struct selection *select_nodes(const struct invocation *call, enum unselected unselected,
                               struct error *err);

/*
 * Only the request, for a verb that adds to it. It has no selector if nothing names any nodes. The
 * caller frees it, also after a failure.
 */
bool select_request(const struct invocation *call, struct selection_request *request,
                    struct error *err);

/* For a request that is made by hand: the call's `outputs`, with the call's time limit. */
struct command_outputs *select_outputs(const struct invocation *call);

/* Makes a stand-in for `call` read the same inventory, without running its commands again. */
void select_share_inventory(struct invocation *stand_in, const struct invocation *call);

/* Resolves such a request, with the groups of earlier runs. */
struct selection *select_resolve(const struct invocation *call,
                                 const struct selection_request *request, struct error *err);

/*
 * Only names, to hold against recorded ones: `sets` without `excludes`, which may leave none. Of
 * the call's selecting options only --inventory counts. `resumed` is the run that the call goes on
 * with, whose nodes patterns match too; or NULL. The caller frees the set.
 */
struct nodeset *select_names(const struct invocation *call, const struct manifest *resumed,
                             const struct strlist *sets, const struct strlist *excludes,
                             struct error *err);

#endif
