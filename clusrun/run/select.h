/* The nodes that a call's options select: the one way from options to hostlists/selection.h. */
#ifndef RUN_SELECT_H
#define RUN_SELECT_H

#include "clusrun/cli/verb.h"
#include "hostlists/selection.h"

/* What to select when neither the call, the environment nor the config names any nodes. */
enum unselected {
    UNSELECTED_ASKS,     /* whether to use all, on a terminal; an error elsewhere */
    UNSELECTED_MEANS_ALL /* for verbs that only read */
};

/* Applies the default nodes, @last and a template's limit. The caller frees the selection. */
struct selection *select_nodes(const struct invocation *call, enum unselected unselected,
                               struct error *err);

/*
 * Only the request, for a verb that adds to it. It has no selector if nothing names any nodes. The
 * caller frees it, also after a failure.
 */
bool select_request(const struct invocation *call, struct selection_request *request,
                    struct error *err);

#endif
