/* The text of the progress line. No I/O, and time is an argument, in milliseconds. */
#ifndef SINK_PROGRESS_LINE_H
#define SINK_PROGRESS_LINE_H

#include "clusrun/model/meter.h"
#include "common/buffer.h"

#include <stdbool.h>

enum {
    MOST_SLOWEST = 8
};

struct running_task {
    const char *name;
    uint64_t age;
    bool is_connecting;
};

/* A run at one moment. */
struct progress_snapshot {
    uint64_t elapsed;
    uint64_t timeout; /* of a task, or 0 */
    struct meter_reading bytes;
    size_t total;
    size_t done;
    size_t failed; /* of those done: all that are not ok */

    size_t timed;        /* those done whose command ran */
    uint64_t timed_time; /* the sum of their times */

    size_t running;
    uint64_t running_time; /* the sum of their ages */
    uint64_t youngest;
    struct running_task slowest[MOST_SLOWEST]; /* oldest first */
};

void snapshot_add_running(struct progress_snapshot *snapshot, struct running_task task);

uint64_t snapshot_time_left(const struct progress_snapshot *snapshot); /* 0 if unknown */

/* Appends at most `width` columns. What matters least is left out first. */
void progress_line(struct buffer *out, const struct progress_snapshot *snapshot, size_t width,
                   bool colored);

#endif
