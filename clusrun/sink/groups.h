/* Nodes sorted into groups by what they have in common. */
#ifndef SINK_GROUPS_H
#define SINK_GROUPS_H

#include "clusrun/model/result.h"
#include "clusrun/model/task.h"
#include "clusrun/sink/archive.h"
#include "common/buffer.h"

/* What the members of a group share. */
struct likeness {
    const struct text *texts[STREAM_COUNT]; /* NULL for a stream that does not count */
    enum state state;
    bool is_in_doubt;   /* the texts are not all that the nodes printed, and the remark says why */
    const char *remark; /* safe to show; may be empty */
};

struct group {
    struct likeness likeness;
    struct task *members;
    size_t count;
    size_t capacity;
    size_t first_rank;
    size_t place; /* among the groups, once they are sorted */
};

/* A plain value: `{0}` is empty. */
struct groups {
    struct group **items;
    size_t count;
    size_t capacity;
    struct table *by_likeness;
};

/* Returns the group that the task is now in. */
const struct group *groups_add(struct groups *groups, struct likeness likeness,
                               const struct task *task);
void groups_free(struct groups *groups); /* leaves it empty */

/*
 * The largest first, but the nodes that never got the command last. Among equals, ok comes first
 * and then the node named first, so the order in which nodes ended makes no difference.
 */
void groups_sort(struct groups *groups);

void group_add_member(struct group *group, const struct task *task);
bool group_was_run(const struct group *group);
void group_add_nodes(struct buffer *out, const struct group *group); /* `n[1-3]` */

/* `n[1-3] (3)`, and after a colon the remark and what cannot be seen of the output. */
void group_add_label(struct buffer *out, const struct group *group);

/* A result as a remark: `failed, exit 3`; nothing for a plain success. */
void remark_add_outcome(struct buffer *out, const struct result *result);

#endif
