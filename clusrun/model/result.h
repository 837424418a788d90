/* How a task ended. */
#ifndef MODEL_RESULT_H
#define MODEL_RESULT_H

#include "common/buffer.h"
#include "common/strlist.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define RESULT_NOT_STORED "not stored in full" /* an output_error begins so, before its cause */

enum state {
    STATE_SKIPPED, /* never tried; first, so that a zeroed result claims nothing */
    STATE_OK,
    STATE_FAILED,
    STATE_SIGNALED,
    STATE_TIMEOUT,
    STATE_CANCELLED,
    STATE_UNREACHABLE,
    STATE_UNTRUSTED,
    STATE_DENIED,
    STATE_LOST,
    STATE_RUNNING, /* no result yet: its run is in progress, or its spool awaits collection */
    STATE_COUNT
};

/* What `put` has done to a node, over all steps and tries of the run. */
struct node_changes {
    bool is_known; /* files were compared, so results tell the next two */
    bool has_changed;
    bool would_change;     /* as --diff has found */
    bool is_on_change_due; /* files may have changed, and --on-change has not ended ok since */
    bool is_due_in_always; /* the same of an `always` step that ran after a failure */
};

/* The strings belong to whoever passes the result, and last for that call. Each may be NULL. */
struct result {
    enum state state;
    bool has_exit;
    int exit;
    const char *signal;       /* without SIG: `KILL` */
    const char *error;        /* the cause; it leaves out the node's name, so equal causes fold */
    const char *note;         /* worth knowing though no failure */
    const char *transport;    /* the one that was really used */
    const char *output_error; /* why the node's output is not whole where it is kept */
    bool output_open;         /* still open when we stopped listening, so it may be cut */
    bool still_running;       /* a stop was asked for and not confirmed */
    bool is_waiting; /* the command has run, and the wait for --reboot or --verify is unfinished */
    const char *boot_id; /* during the wait for --reboot: the id from before */
    int64_t started;     /* clock_wall_ms; 0 when skipped */
    uint64_t duration;   /* milliseconds */
    bool was_refused;    /* why it is denied: the login worked, but the node refused a session */
    bool was_called_off; /* it was cancelled before the command was sent */
    size_t round;        /* from 1 under --every; else 0 */
    bool unchanged;      /* outcome and output are those of the round before */
    bool is_earlier;     /* a resumed run did not send the command again, so this result stands */
    bool has_index;      /* of a sweep, with this index */
    uint64_t index;
    const char *step; /* the last of a runbook's `steps` that began; the state is that step's */
    size_t
        steps_done;   /* how many have ended ok; after the last of them, `always` steps count too */
    bool step_unsent; /* the try ended before `step` was sent */
    struct node_changes changes;

    /* Of a durable command that is `running`. */
    const char *spool;       /* the token that names its spool on the node */
    enum state collected_as; /* STATE_SKIPPED, or how it has ended, if all its output is here */
    bool is_followed;        /* the task's output from now on is the spool's, from its start */
};

bool result_is_changed(const struct result *result); /* or would be */

/* The command may have done its work, or still be at it, so it is not run again unasked. */
bool result_is_in_doubt(const struct result *result);

/*
 * Whether the command is certain not to have started, so that it is safe to send again. Ask this,
 * and list no states. An action must never end so once any of its commands may have started,
 * unless it counts those in `steps_done`.
 */
bool result_was_never_sent(const struct result *result);

/*
 * A task's state when a session that had to come before its command has ended in `state`, too
 * early. Nothing is in doubt, since the command was never sent, and nothing has succeeded.
 */
enum state state_before_command(enum state state);

/*
 * Sets output_error, unless it is set, and turns `ok` into `lost`. Scripts take `ok` to mean that
 * the output is whole, and `lost` is the only other state that is not run again unasked.
 */
void result_lose_output(struct result *result, const char *cause);

/* Appends `exit 3`, `signal KILL`, `connection refused`, or nothing; made visible. */
void result_add_cause(struct buffer *out, const struct result *result);

/* A copy whose strings are in `texts`. Keep a result in no other way, or it will lose members. */
struct result result_copy(const struct result *result, struct strlist *texts);

const char *state_name(enum state state);
bool state_parse(const char *name, enum state *state);

#endif
