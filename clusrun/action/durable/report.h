/*
 * What a node reports of a durable command, over any number of sessions. It does no I/O.
 *
 * A session's streams carry the spool's output from where the last one stopped. Between any two
 * bytes of stdout there may be a message: \001, the session's mark, a space, words and a newline.
 * On stderr one message ends what the login prints. A message is a line of the spool's `status`,
 * which may come again and again, or the answer to an order:
 *
 *     begun                  the login shell has reached the command
 *     ran FROM TO            by the node's uptime, in seconds
 *     exit N, signal NAME    the command has ended
 *     closed OUT ERR         so has its output, with these sizes
 *     kept FILE, sum FILE S  before that: none of it was dropped; what cksum prints for it
 *     cut                    some was dropped
 *     overdue                a stop came after the exit, so open output is not to be waited for
 *     stopping STATE         a stop has begun; `stopped N` has the guard's verdict
 *     ready, refused TEXT    the spool was made, or not
 *     STATE OUT ERR          answers `look`, after all facts: an enum spool_state, and the sizes
 *     removed                answers `remove`
 */
#ifndef ACTION_DURABLE_REPORT_H
#define ACTION_DURABLE_REPORT_H

#include "clusrun/model/command.h"
#include "clusrun/model/result.h"
#include "clusrun/model/task.h"

enum {
    REPORT_LINGER_MS = 4000 /* output that is open after the exit is given up after this silence */
};

enum spool_state {
    SPOOL_UNKNOWN,
    SPOOL_ALIVE,
    SPOOL_VANISHED, /* its processes are gone, which is normal once the output is closed */
    SPOOL_REBOOTED,
    SPOOL_UNSTARTED, /* and now it never will start */
    SPOOL_MISSING
};

/* How far a report has come. A plain value. */
struct report_progress {
    uint64_t received[STREAM_COUNT];
    enum spool_state state;
    bool is_ending;   /* the command has ended or was stopped */
    bool is_over;     /* nothing more will happen to it, or a report that leaves has seen enough */
    bool is_complete; /* and its output is all here */
    bool is_closed;
    bool has_output; /* on the node */

    /* Of the session. */
    unsigned answers; /* to `look` */
    bool is_ready;
    bool was_removed;
    bool holds_bytes; /* that may begin a message, so that only another message can tell */
    const char *refusal;
};

struct report_events {
    void (*output)(void *owner, enum stream stream, const char *data, size_t size);
    void (*login_text)(void *owner, const char *data, size_t size);
};

struct report;

/* One that `leaves` is over with the first answer, unless the command is ending. */
struct report *report_new(bool leaves, const struct report_events *events, void *owner);
void report_free(struct report *report); /* accepts NULL */

void report_begin_session(struct report *report, const char *mark);
void report_follow(struct report *report); /* the output is asked for; what came so far is none */
void report_add(struct report *report, enum stream stream, const char *data, size_t size,
                uint64_t now);

const struct report_progress *report_progress(const struct report *report);

/*
 * Once it is complete, for a command that was started: its result, which is `running` if it was
 * left. `stop_cause` may be NULL. The strings last until the next call.
 */
struct result report_result(struct report *report, const struct command *command,
                            const char *stop_cause);

#endif
