/* A selected node, as the rest of the program sees it. Whoever made it owns all that it points to.
 */
#ifndef HOSTLISTS_NODE_H
#define HOSTLISTS_NODE_H

#include "common/error.h"

#include <stddef.h>

struct attribute {
    const char *name;
    const char *value;
};

struct node {
    const char *name;    /* the label, unique in a run: `n1`, `ops@[::1]:2201` */
    const char *host;    /* the name as ssh would be given it: `n1`, `::1` */
    const char *address; /* from `addr` or `addr.NETWORK`, acting as HostName; or NULL */
    const char *user;    /* from the name, else from the `user` attribute; or NULL */
    unsigned port;       /* from the name, else from the `port` attribute; or 0 */
    const struct attribute *attributes;
    size_t attribute_count;
};

/*
 * Builds a node from a name and attributes, such as those of a recorded run, and copies both.
 * `network` may be NULL. Fails, leaving `{0}`, on a name or value that no inventory would accept,
 * and when the node has no address on `network`. Release it with node_release.
 */
bool node_init(struct node *node, const char *name, const struct attribute *attributes,
               size_t attribute_count, const char *network, struct error *err);
void node_release(struct node *node); /* accepts `{0}` */

const char *node_attribute(const struct node *node, const char *name); /* NULL when absent */

#endif
