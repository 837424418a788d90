/*
 * Stops a run when a signal comes, and remembers the signal. Threads share it. Any stop means that
 * no more tasks start. Most also cancel the running ones, but an early Ctrl-C and the loss of the
 * terminal let them finish.
 */
#ifndef ENGINE_STOP_H
#define ENGINE_STOP_H

#include "clusrun/engine/engine.h"
#include "clusrun/engine/workers.h"

struct stop;

/* Catches signals until it is freed. Call it on the thread that runs the sinks. NULL on failure. */
struct stop *stop_new(const struct engine_context *context, struct workers *workers,
                      struct error *err);
void stop_free(struct stop *stop); /* accepts NULL */

void stop_set_manner(struct stop *stop, struct engine_manner manner);

enum stop_stage {
    STOP_NONE,
    STOP_FINISHING, /* the running tasks go on */
    STOP_CANCELLING /* all tasks are cancelled, and later ones too */
};

struct stop_status {
    enum stop_stage stage;
    int signal;        /* 0 for STOP_NONE */
    bool is_hangup;    /* the terminal has gone */
    uint64_t deadline; /* when to ask again, as tasks that finish are then cancelled; or 0 */
};

struct stop_status stop_status(struct stop *stop); /* cancels the tasks if the deadline is past */

/* Stdout or stderr has no reader any more. It may block for a moment, to learn why. */
void stop_lose_reader(struct stop *stop);

void stop_after_failure(struct stop *stop); /* as SIGTERM does, unless there was a signal */

/* At a round's end: closes a password prompt that is still open, as it would hold up the summary.
 */
void stop_end_prompts(struct stop *stop);

int stop_wait(struct stop *stop, int fd, uint64_t until); /* as engine_idle; accepts NULL */

#endif
