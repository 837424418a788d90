/* The keys of a YAML map whose values are options, as the config and runbooks have them. */
#ifndef CONFIG_PAIR_H
#define CONFIG_PAIR_H

#include "clusrun/cli/options.h"
#include "common/yaml.h"

/* One key and its value. */
struct pair {
    const struct yaml_item *key;
    const struct yaml_item *value;
    const char *name;      /* the key in lower case, with `-` for `_`; it lasts for one call */
    const char *directory; /* where relative paths start */
};

/* Calls `read` for each key until that fails, and then adds the file, line and key to the error. */
bool pairs_read(const struct yaml_item *map, const char *directory,
                bool (*read)(void *context, const struct pair *pair, struct error *err),
                void *context, struct error *err);

/* Adds a text or a list of texts, none of them blank. */
bool pair_read_texts(const struct pair *pair, struct strlist *texts, struct error *err);

bool pair_read_option(struct options *options, enum option_id id, const struct pair *pair,
                      struct error *err);

#endif
