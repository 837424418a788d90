/* A selected node, as the rest of the program sees it. Whoever made it owns all that it points to.
 */
#ifndef HOSTLISTS_NODE_H
#define HOSTLISTS_NODE_H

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

#endif
