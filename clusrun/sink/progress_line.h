/* The text of the progress line. No I/O, and time is an argument, in milliseconds. */
#ifndef SINK_PROGRESS_LINE_H
#define SINK_PROGRESS_LINE_H

#include "clusrun/model/meter.h"
#include "common/buffer.h"

#include <stdbool.h>

enum {
    MOST_SLOWEST = 8
};

struct straggler {
    const char *name;
    uint64_t age;
    bool is_connecting;
};

/* A run at one moment. */
struct standing {
    uint64_t elapsed;
    uint64_t timeout; /* of a task, or 0 */
    struct reading bytes;
    size_t total;
    size_t done;
    size_t failed; /* of those done: all that are not ok */

    size_t timed;        /* those done whose command ran */
    uint64_t timed_time; /* that they took together */

    size_t running;
    uint64_t running_time;
    uint64_t youngest;
    struct straggler slowest[MOST_SLOWEST]; /* oldest first */
};

void standing_add_running(struct standing *standing, struct straggler task);

uint64_t standing_time_left(const struct standing *standing); /* 0 while there is no telling */

/* Appends at most `width` columns. What matters least is left out first. */
void progress_line(struct buffer *out, const struct standing *standing, size_t width, bool colored);

#endif
