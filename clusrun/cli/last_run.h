/* The groups @last:ok and @last:failed. */
#ifndef CLI_LAST_RUN_H
#define CLI_LAST_RUN_H

#include "hostlists/selection.h"

/* For a selection_request's `find_group`. The context is the `const struct invocation`. */
enum lookup last_run_group(void *context, const char *name, struct strlist *out, struct error *err);

#endif
