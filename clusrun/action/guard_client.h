/* Runs the guard of guard.h beside a command, and gives it orders. The rules of link.h hold. */
#ifndef ACTION_GUARD_CLIENT_H
#define ACTION_GUARD_CLIENT_H

#include "clusrun/action/guard.h"
#include "clusrun/action/process.h"

struct guard;

struct guard_events {
    void (*ready)(void *owner);
    void (*watching)(void *owner); /* from now on a broken connection stops the target */
    void (*ended)(void *owner);
};

/* It runs as the same user as `rights`, the command that it is to stop. */
struct guard *guard_start(const struct place *place, const struct command *rights,
                          const struct guard_events *events, void *owner);
void guard_close(struct guard *guard); /* accepts NULL */

bool guard_has_begun(const struct guard *guard); /* until then it has had no order */

/*
 * This may come before it is ready, so `target` must last as long as the guard. After a stop or a
 * dismissal it ends within a bounded time.
 */
void guard_tell(struct guard *guard, enum guard_order order, const struct process *target);

/* Once it has ended: ok if it did as it was told, which for a stop means that nothing is left. */
struct result guard_result(struct guard *guard);

#endif
