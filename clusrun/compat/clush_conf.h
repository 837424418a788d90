/* The settings of clush.conf, and those that clush's flags put in their place. */
#ifndef COMPAT_CLUSH_CONF_H
#define COMPAT_CLUSH_CONF_H

#include "clusrun/cli/options.h"

struct clush_conf;

/*
 * Reads `path`, or with NULL each standard place. Then each KEY=VALUE of `overrides` replaces a
 * setting, and those of `mode`, which may be NULL, replace all others. Returns NULL on failure.
 */
struct clush_conf *clush_conf_load(const char *path, const struct strlist *overrides,
                                   const char *mode, struct error *err);
void clush_conf_free(struct clush_conf *conf); /* accepts NULL */

const char *clush_conf_text(const struct clush_conf *conf, const char *key); /* "" if unset */
bool clush_conf_flag(const struct clush_conf *conf, const char *key, bool *flag, struct error *err);

/* Sets the fanout, the command's time limit and the colours. */
bool clush_conf_apply(const struct clush_conf *conf, struct options *options, struct error *err);

/* Sets what clush would tell its ssh, or for a copy its scp. */
bool clush_conf_apply_ssh(const struct clush_conf *conf, bool is_copy, struct options *options,
                          struct error *err);

#endif
