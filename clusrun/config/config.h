/* The config file, which clusrun-config(5) describes: finding it, and applying it to a call. */
#ifndef CONFIG_CONFIG_H
#define CONFIG_CONFIG_H

#include "clusrun/cli/verb.h"
#include "clusrun/config/profile.h"

struct config;

/*
 * Reads --config, else $CLUSRUN_CONFIG, else the user's file, else the system's; with none of them
 * the config is empty. Finds the template and the cluster that `options` name. NULL on failure.
 */
struct config *config_load(const struct options *options, struct error *err);
void config_free(struct config *config); /* accepts NULL */

/* Loads call->config, and adds the defaults of its template, cluster and top level to the call. */
bool config_apply(struct invocation *call, struct error *err);

/* Sets --config to the file that was read, so that `resume` and `rerun` read the same one. */
bool config_note_path(const struct config *config, struct options *options, struct error *err);

/* Adds only the defaults that leave nodes out, for a run that takes the others from a record. */
void config_add_exclusions(const struct config *config, struct options *options);

/*
 * Whether runs are to be logged: by `loaded` (if NULL, the config that `options` lead to), or by
 * the system's even where that is not the one in use. A file whose answer is unclear gets a
 * warning, and counts as a yes.
 */
bool config_wants_audit(const struct config *loaded, const struct options *options);

bool config_has_template(const struct config *config, const char *name);

/* Each is NULL when there is none, and accepts NULL. */
const struct profile *config_template(const struct config *config);
const char *config_default_nodes(const struct config *config);

#endif
