/* The groups @last:ok and @last:failed. */
#ifndef RUN_LAST_RUN_H
#define RUN_LAST_RUN_H

#include "hostlists/selection.h"

/* For a selection_request's `find_group`. The context is the `const struct invocation`. */
enum lookup last_run_group(void *context, const char *name, struct strlist *out, struct error *err);

struct invocation;
struct manifest;

/* If the request uses @last: fails if a selected node has another address or port than it had. */
bool last_run_check(const struct invocation *call, const struct selection_request *request,
                    struct selection *selection, struct error *err);

/* The id of the last run, if the call chooses nodes by its results; else NULL. To free(). */
char *last_run_used(const struct invocation *call);

/*
 * For a last run that is resumed without being named. If its nodes came from another run that is
 * still unfinished, the user may well mean that one: this fails, and tells what to type.
 * A run that was given `by_directory` can be mistaken only for one that had the same directory.
 */
bool last_run_check_meant(const struct manifest *last, bool by_directory, struct error *err);

#endif
