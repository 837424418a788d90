/*
 * One task on its worker's loop: log in, wait until its start is on record, run the action, and
 * post the result. It posts EVENT_END exactly once, and then frees itself. If a kept or shared
 * connection turns out dead or full before anything was sent, it goes on with a new one.
 */
#ifndef ENGINE_ATTEMPT_H
#define ENGINE_ATTEMPT_H

#include "clusrun/action/input.h"
#include "clusrun/engine/mailbox.h"
#include "clusrun/engine/pool.h"
#include "clusrun/model/round.h"

/* What all threads of an engine share. */
struct engine_context {
    const struct targets *targets;
    const struct round *round;
    struct transport *transport;
    struct vault *vault;
    struct input *input; /* or NULL */
    struct mailbox *mailbox;
    size_t fanout;   /* the number of slots: what the limits leave of the round's fanout */
    size_t kept;     /* the connections of the ranks below this stay open */
    bool has_rounds; /* engine_keep was called */
    bool is_verbose;
    bool has_shown_fallback; /* only the dispatcher touches this */
};

struct attempt;

/* `*handle` is the attempt for as long as it lasts, and NULL afterwards. */
void attempt_start(struct attempt **handle, const struct engine_context *context, uv_loop_t *loop,
                   struct dialer *dialer, struct pool *pool, const struct task *task);

/*
 * Answers EVENT_READY with the task as it is to run; false skips it, even while it logs in. It also
 * answers an EVENT_STEP that awaits it.
 */
void attempt_permit(struct attempt *attempt, const struct task *task, bool is_permitted);

void attempt_nudge(struct attempt *attempt); /* as action_nudge */
void attempt_cancel(struct attempt *attempt, const char *cause);

#endif
