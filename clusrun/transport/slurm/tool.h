/* One of Slurm's programs, watched by a loop and read line by line. The rules of link.h hold. */
#ifndef TRANSPORT_SLURM_TOOL_H
#define TRANSPORT_SLURM_TOOL_H

#include "clusrun/model/task.h"
#include "common/strlist.h"

#include <uv.h>

struct tool;

struct tool_events {
    void (*line)(void *owner, enum stream stream, char *line); /* which may be edited */
    void (*drained)(void *owner);                              /* may be NULL */
    /* The last event. `failure` is NULL if it exited with 0, and else the error that it printed. */
    void (*ended)(void *owner, const char *failure);
};

/*
 * The arguments are those of env(1). The program does not see the variables that would change the
 * shape of its tasks or of its output.
 */
struct tool *tool_start(uv_loop_t *loop, const struct strlist *arguments,
                        const struct tool_events *events, void *owner);
void tool_write(struct tool *tool, const char *data, size_t size);

/*
 * Ends its input, gives it `grace` milliseconds to exit, and then ends it, so that srun gives its
 * job back. Never keeps the loop from ending for long. Accepts NULL.
 */
void tool_close(struct tool *tool, uint64_t grace);

#endif
