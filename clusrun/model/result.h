/* How a task ended. */
#ifndef MODEL_RESULT_H
#define MODEL_RESULT_H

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
    STATE_COUNT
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
    const char *boot_id; /* with that, for --reboot: what the node had before */
    int64_t started;     /* clock_wall_ms; 0 when skipped */
    uint64_t duration;   /* milliseconds */
    bool was_refused;    /* denied after the login: the node would not start a session */
    bool was_called_off; /* cancelled before the command was sent */
    size_t round;        /* from 1 under --every; else 0 */
    bool unchanged;      /* outcome and output are those of the round before */
    bool is_earlier;     /* a resumed run did not send the command again, so this result stands */
    bool has_index;      /* of a sweep, with this index */
    uint64_t index;
};

/* The command may have done its work, or still be at it, so it is not run again unasked. */
bool result_is_in_doubt(const struct result *result);

bool result_was_never_sent(const struct result *result);

/*
 * Sets output_error, unless it is set. Scripts take `ok` to mean that the output is whole, so that
 * becomes `lost`: the one other state in which a command that did its work is not run again
 * unasked.
 */
void result_lose_output(struct result *result, const char *cause);

/* A copy whose strings are in `texts`. */
struct result result_copy(const struct result *result, struct strlist *texts);

const char *state_name(enum state state);
bool state_parse(const char *name, enum state *state);

#endif
