/* Groups nodes by equal output and outcome, for the formats that show each of these once. */
#ifndef SINK_LIKENESS_H
#define SINK_LIKENESS_H

#include "clusrun/model/grouping.h"
#include "clusrun/model/result.h"
#include "clusrun/model/task.h"
#include "clusrun/sink/archive.h"

/* What the nodes of a group share. */
struct likeness {
    const struct text *texts[STREAM_COUNT]; /* NULL for a stream that is not compared */
    enum state state;
    bool is_in_doubt;   /* the texts are not all that the nodes printed, and the remark says why */
    const char *remark; /* safe to show; may be empty */
    bool was_run;       /* the nodes got the command, or a step; the functions below set it */
    size_t first_rank;  /* the lowest of the group; the functions below set it */
};

/* Both return the task's group. The second takes all but the texts from the result. */
const struct node_group *likeness_add(struct grouping *grouping, struct likeness likeness,
                                      const struct task *task);
const struct node_group *likeness_add_result(struct grouping *grouping, struct likeness likeness,
                                             const struct task *task, const struct result *result,
                                             const struct strlist *steps);

/*
 * The largest first, but the nodes that never got the command last. Among equals, ok comes first
 * and then the node named first, so the order in which nodes ended makes no difference.
 */
void likeness_sort(struct grouping *grouping);

/* These are for a group that the functions above made. */
const struct likeness *likeness_of(const struct node_group *group);
bool likeness_was_run(const struct node_group *group);

/* `n[1-3] (3)`, and after a colon the remark and what cannot be seen of the output. */
void likeness_add_label(struct buffer *out, const struct node_group *group);

#endif
