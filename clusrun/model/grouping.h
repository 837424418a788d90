/* Nodes sorted into groups by a key, so that each group can be shown as one folded node set. */
#ifndef MODEL_GROUPING_H
#define MODEL_GROUPING_H

#include "common/buffer.h"

/* Borrows its names. Outside a grouping, `{0}` is an empty list of names to fold. */
struct node_group {
    const char **names;
    size_t count;
    size_t capacity;

    const char *key;
    size_t place;  /* its index in the grouping */
    size_t merged; /* the number of groups that grouping_limit made it from, or 0 */
    void *data;    /* the caller's; grouping_free passes it to free() */
};

void node_group_add(struct node_group *group, const char *name);
void node_group_show(struct buffer *out, const struct node_group *group); /* `n[1-3]`, visible */
char *node_group_take(struct node_group *group); /* `n[1-3]`, to free(); empties the group */

/* A plain value: `{0}` is empty. The groups are in the order of their first nodes until sorted. */
struct grouping {
    struct node_group **groups;
    size_t count;
    size_t capacity;
    struct table *by_key;
};

/* Both copy the key, keep `name`, and return the node's group. Add all nodes before sorting. */
struct node_group *grouping_add(struct grouping *grouping, const char *key, const char *name);
struct node_group *grouping_add_bytes(struct grouping *grouping, const void *key, size_t size,
                                      const char *name);

/* `compare` is for qsort on `groups`. NULL puts the largest first, and keeps the order of equals.
 */
void grouping_sort(struct grouping *grouping, int (*compare)(const void *, const void *));

/* If there are more than `most` groups, merges the last ones so that `most` are left. */
void grouping_limit(struct grouping *grouping, size_t most);

void grouping_free(struct grouping *grouping); /* leaves it empty */

#endif
