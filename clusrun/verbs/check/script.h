/*
 * The sh script that runs checks on a node, and the frames in which it answers.
 *
 * It is sent on stdin, the same for every node. Its arguments are the seconds for which it may hold
 * its answers back, and the numbers of the checks to run. A packet for each check would cost us
 * more than the login does, so the answers of quick checks come all at once. Readings of the node's
 * uptime say when things happened; a node that has none holds nothing back. It prints
 *
 *     mark SIZE \n RELEASED \n STARTED mark
 *     mark SIZE \n ENDED \n STDOUT mark STATUS \n STDERR mark       for each check
 *
 * The mark is random, and is in no argument or exported variable, so a check cannot print it. What
 * a process left by a start-up file prints is dropped between frames, and found by SIZE inside one.
 */
#ifndef VERBS_CHECK_SCRIPT_H
#define VERBS_CHECK_SCRIPT_H

#include "clusrun/verbs/check/suite.h"
#include "common/buffer.h"

#define SCRIPT_COMMAND "exec env LC_ALL=C /bin/sh -s"

/* What a check's shell calls itself, which tells its complaints from those of programs. */
#define SCRIPT_SHELL_NAME "clusrun-check"

enum {
    SCRIPT_TICK_MS = 10, /* of the node's uptime */
    SCRIPT_MOST_OUTPUT = 256 << 10
};

char *script_text(const struct suite *suite, const char *mark); /* to free() */

/* What one check gave. The texts last until the next call on the frames. */
struct check_answer {
    const char *out;
    const char *err; /* only its end */
    int status;      /* -1 if the node could not tell it */
    bool is_flood;   /* it printed too much */
    bool is_timed;   /* the next two are known; they are milliseconds since the script started */
    int64_t started;
    int64_t ended;
    bool was_held; /* it waited on the node while the next check ran */
};

/* A plain value: set `mark`, and leave the rest zero. */
struct frames {
    const char *mark;
    struct buffer held;
    size_t used; /* by the frame last returned */
    bool has_begun;
    int64_t origin;   /* the node's uptime at the start, or -1 */
    int64_t released; /* when holding back ended, in milliseconds since the start */
    int64_t latest;   /* likewise, when the last check ended */
};

enum frame_kind {
    FRAME_NONE, /* until more is added */
    FRAME_BEGIN,
    FRAME_ANSWER,
    FRAME_GARBLED /* its size is wrong */
};

void frames_add(struct frames *frames, const char *data, size_t size);
enum frame_kind frames_next(struct frames *frames, struct check_answer *answer);
void frames_reset(struct frames *frames); /* frees what is held, and keeps the mark */

#endif
