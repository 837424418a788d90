/* A run as pssh shows it: a numbered line as each node ends, with its output and its files. */
#ifndef COMPAT_PSSH_VIEW_H
#define COMPAT_PSSH_VIEW_H

#include "clusrun/sink/formats.h"

enum pssh_status {
    PSSH_OK,
    PSSH_ERROR,
    PSSH_BAD_USAGE,
    PSSH_KILLED, /* of this and the two below, the first that any node has is that of the call */
    PSSH_SSH_FAILED,
    PSSH_COMMAND_FAILED
};

/* A plain value, which must outlive the view. */
struct pssh_showing {
    struct strlist labels;                 /* by rank: the name in its line, and of its files */
    const char *directories[STREAM_COUNT]; /* -o and -e, or NULL */
    bool is_inline[STREAM_COUNT];          /* the stream follows the node's line */
    bool prints;                           /* -P: stdout is also shown as it arrives */
    uint64_t timeout;                      /* milliseconds, or 0 */
};

/* These two fit struct handover, with a struct pssh_showing for their context. */
struct sink pssh_view_open(void *showing, const struct display *display);
int pssh_judge(void *showing, const struct tally *tally);

#endif
