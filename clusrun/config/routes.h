/* A template's rules for sending a job file to nodes by its size. */
#ifndef CONFIG_ROUTES_H
#define CONFIG_ROUTES_H

#include "common/yaml.h"

#include <stdint.h>

struct route {
    uint64_t least; /* slots */
    uint64_t most;
    char *nodes;
};

/* A plain value that owns all it points to. */
struct routes {
    struct route *items;
    size_t count;
};

bool routes_read(struct routes *routes, const struct yaml_item *list, struct error *err);
void routes_release(struct routes *routes);

/* For a job that takes from `least` to `most` slots: the first route that gives the most. */
const struct route *routes_find(const struct routes *routes, uint64_t least, uint64_t most,
                                struct error *err);

#endif
