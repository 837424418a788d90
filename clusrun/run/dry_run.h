/* What --dry-run prints. */
#ifndef RUN_DRY_RUN_H
#define RUN_DRY_RUN_H

#include "clusrun/cli/options.h"

#include <jansson.h>

/* Whether the verb's `format` option was typed as json. A default leaves the plan as text. */
bool dry_run_wants_json(const struct options *options, enum option_id format);

/* Prints a line of a plan, marked so that it cannot pass for a result. Takes `object` over. */
void dry_run_print_json(json_t *object);

#endif
