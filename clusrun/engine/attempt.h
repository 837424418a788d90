/*
 * One task on its worker's loop: connect, get leave, run the command, await the node if asked to,
 * and post the result. It posts EVENT_END exactly once, and then frees itself.
 */
#ifndef ENGINE_ATTEMPT_H
#define ENGINE_ATTEMPT_H

#include "clusrun/engine/input.h"
#include "clusrun/engine/mailbox.h"
#include "clusrun/model/job.h"
#include "clusrun/transport/transport.h"

/* What all tasks of a run share. */
struct workload {
    const struct job *job;
    struct transport *transport;
    struct vault *vault;
    struct input *input; /* or NULL */
    struct mailbox *mailbox;
    size_t fanout;
};

struct attempt;

/* `*handle` is the attempt for as long as it lasts, and NULL afterwards. */
void attempt_start(struct attempt **handle, const struct workload *workload, uv_loop_t *loop,
                   struct dialer *dialer, const struct task *task);

/* The answer to EVENT_READY. One for an earlier task of the same slot is passed over. */
void attempt_permit(struct attempt *attempt, size_t rank, bool permitted);

void attempt_nudge(struct attempt *attempt); /* as execution_nudge */
void attempt_cancel(struct attempt *attempt, const char *cause);

#endif
