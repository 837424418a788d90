/* Runs the guard of action/guard.h beside a command. The rules of link.h hold for it. */
#ifndef ACTION_STOPPER_H
#define ACTION_STOPPER_H

#include "clusrun/action/guard.h"
#include "clusrun/action/shell.h"

struct stopper;

struct stopper_events {
    void (*ready)(void *owner);
    void (*watching)(void *owner); /* from now on a broken connection stops the target */
    void (*ended)(void *owner);
};

struct stopper *stopper_start(const struct place *place, bool sudo,
                              const struct stopper_events *events, void *owner);
void stopper_close(struct stopper *stopper); /* accepts NULL */

bool stopper_has_begun(const struct stopper *stopper); /* until then it has had no order */

/*
 * This may come before it is ready, so `target` must last as long as the stopper. After a stop or a
 * dismissal it ends within a bounded time.
 */
void stopper_order(struct stopper *stopper, enum guard_order order, const struct shell *target);

/* Once it has ended: ok if it did as it was told, which for a stop means that nothing is left. */
struct result stopper_result(struct stopper *stopper);

#endif
