/* What --dry-run prints. */
#ifndef CLI_DRY_RUN_H
#define CLI_DRY_RUN_H

#include "clusrun/cli/options.h"
#include "clusrun/engine/engine.h"

#include <jansson.h>

/* The plan, and how each node would be reached. `directory` may be NULL. */
bool dry_run_show(const struct options *options, const struct job *job, struct engine *engine,
                  const char *directory, struct error *err);

/* Whether the verb's `format` option was typed as json. A default leaves the plan as text. */
bool dry_run_wants_json(const struct options *options, enum option_id format);

/* Prints a line of a plan, marked so that it cannot pass for a result. Takes `object` over. */
void dry_run_print_json(json_t *object);

#endif
