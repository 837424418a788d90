/*
 * One task on its worker's loop: connect, wait until its start is on record, run the action,
 * and post the result. It posts EVENT_END exactly once, and then frees itself. Where a
 * connection that was lent turns out dead or full before anything was sent, it takes a new one.
 */
#ifndef ENGINE_ATTEMPT_H
#define ENGINE_ATTEMPT_H

#include "clusrun/action/input.h"
#include "clusrun/engine/mailbox.h"
#include "clusrun/engine/pool.h"
#include "clusrun/model/round.h"
#include "clusrun/model/targets.h"

/* What all tasks of a run share. */
struct workload {
    const struct targets *targets;
    const struct round *round;
    struct transport *transport;
    struct vault *vault;
    struct input *input; /* or NULL */
    struct mailbox *mailbox;
    size_t fanout;
    size_t kept; /* the connections of the ranks below this stay open */
    bool has_rounds;
    bool is_verbose;
};

struct attempt;

/* `*handle` is the attempt for as long as it lasts, and NULL afterwards. */
void attempt_start(struct attempt **handle, const struct workload *workload, uv_loop_t *loop,
                   struct pool *pool, const struct task *task);

/* The answer to EVENT_READY, with the task as it is to run. A refusal also ends a login. */
void attempt_permit(struct attempt *attempt, const struct task *task, bool permitted);

void attempt_nudge(struct attempt *attempt); /* as action_nudge */
void attempt_cancel(struct attempt *attempt, const char *cause);

#endif
