#include "clusrun/model/task.h"

#include <inttypes.h>
#include <stdio.h>

const struct task *task_labelled(const struct task *task, struct task_label *label)
{
    if (!task->has_index)
        return task;
    (void)snprintf(label->name, sizeof label->name, "%s.%" PRIu64, task->node->name, task->index);
    label->node = *task->node;
    label->node.name = label->name;
    label->task = *task;
    label->task.node = &label->node;
    return &label->task;
}
