/* One map of the config file: its top level, a cluster or a template. */
#ifndef CONFIG_PROFILE_H
#define CONFIG_PROFILE_H

#include "clusrun/cli/options.h"
#include "clusrun/config/routes.h"
#include "common/yaml.h"

enum profile_kind {
    PROFILE_TOP,
    PROFILE_CLUSTER,
    PROFILE_TEMPLATE
};

struct profile {
    enum profile_kind kind;
    char *name;  /* NULL for the top level */
    char *nodes; /* `default_nodes`, or a template's `nodes`; or NULL */
    struct options *defaults;
    struct options *limits; /* a template's `max_` keys, under the options that they limit */
    uint64_t max_nodes;     /* or 0 */
    struct routes routes;
    bool audits; /* the top level has `audit: syslog` */

    /* The top level's `clusters` and `templates`, in the file's order. */
    struct profile **children;
    size_t child_count;
    size_t child_capacity;
};

/*
 * Checks the whole file, used or not. `root` is NULL when there is no file, and relative paths
 * start from `directory`. Returns NULL on failure. Keeps nothing of the YAML tree.
 */
struct profile *profile_read(const struct yaml_item *root, const char *directory,
                             struct error *err);
void profile_free(struct profile *profile); /* accepts NULL */

/* The `audit` key alone, of a file that is otherwise not used. */
bool profile_read_audit(const struct yaml_item *root, bool *audits, struct error *err);

/* Ignores case. The error of an unknown name lists the known ones. */
const struct profile *profile_find(const struct profile *top, enum profile_kind kind,
                                   const char *name, struct error *err);

#endif
