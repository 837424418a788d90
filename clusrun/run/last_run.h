/* The groups @last:ok and @last:failed. */
#ifndef RUN_LAST_RUN_H
#define RUN_LAST_RUN_H

#include "hostlists/selection.h"

/* For a selection_request's `find_group`. The context is the `const struct invocation`. */
enum lookup last_run_group(void *context, const char *name, struct strlist *out, struct error *err);

struct invocation;

/* If the request uses @last: fails if a selected node has another address or port than it had. */
bool last_run_check(const struct invocation *call, const struct selection_request *request,
                    struct selection *selection, struct error *err);

/* The id of the last run, if the call chooses nodes by its results; else NULL. To free(). */
char *last_run_used(const struct invocation *call);

#endif
