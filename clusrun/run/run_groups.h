/* The groups @last:WHICH and @run:RUN:WHICH, which take their nodes from an earlier run. */
#ifndef RUN_RUN_GROUPS_H
#define RUN_RUN_GROUPS_H

#include "clusrun/cli/verb.h"
#include "hostlists/selection.h"

/* The runs that one selection refers to. Each is read once, so it cannot change halfway. */
struct run_groups;

/* `resumed_id` is the run that this call holds locked in order to go on with it, or NULL. */
struct run_groups *run_groups_new(const struct invocation *call, const char *resumed_id);
void run_groups_free(struct run_groups *groups);

/* For a selection_request's `find_group`, with the run_groups as its context. */
enum lookup run_groups_find(void *context, const char *name, struct strlist *out,
                            struct error *err);

/* Fails if a selected node has another address or port than it had in one of those runs. */
bool run_groups_check(const struct run_groups *groups, struct selection *selection,
                      const char *network, struct error *err);

/*
 * The id of the run by whose results the call chooses nodes, to free(); or NULL. Of several, it is
 * one that is unfinished, if any is.
 */
char *run_groups_source(const struct invocation *call);

#endif
