#include "clusrun/engine/stopper.h"

#include "common/alloc.h"
#include "common/timer.h"

#include <stdlib.h>

/* The guard needs five seconds at most. The rest is for a busy node's login shell. */
enum {
    PATIENCE_MS = 15000
};

struct stopper {
    char *text;
    struct command command;
    struct shell *shell;
    struct timer *timer;
    struct buffer orders; /* until it is ready for them */
    bool is_told;         /* to stop or to leave */
    bool ended;
    const struct stopper_events *events;
    void *owner;
};

static void send_orders(struct stopper *stopper)
{
    if (!shell_has_begun(stopper->shell))
        return;
    if (stopper->orders.size)
        shell_write(stopper->shell, stopper->orders.data, stopper->orders.size);
    buffer_free(&stopper->orders);
}

static void on_begun(void *self)
{
    struct stopper *stopper = self;
    send_orders(stopper);
    if (!stopper->ended)
        stopper->events->ready(stopper->owner);
}

static void on_ended(void *self)
{
    struct stopper *stopper = self;
    timer_clear(stopper->timer);
    if (stopper->ended)
        return;
    stopper->ended = true;
    stopper->events->ended(stopper->owner);
}

/* A start-up file may have left a process that holds the output open, so the status is enough. */
static void on_exited(void *self)
{
    struct stopper *stopper = self;
    if (shell_has_begun(stopper->shell))
        on_ended(stopper);
}

struct stopper *stopper_start(const struct place *place, bool sudo,
                              const struct stopper_events *events, void *owner)
{
    static const struct shell_events shell_events = {
        .begun = on_begun, .exited = on_exited, .ended = on_ended};
    struct stopper *stopper = alloc_zeroed(1, sizeof *stopper);
    stopper->text = guard_command();
    stopper->command = (struct command){.text = stopper->text, .ok_codes[0] = true, .sudo = sudo};
    stopper->timer = timer_new(place->loop, stopper);
    stopper->events = events;
    stopper->owner = owner;
    stopper->shell = shell_start(place, &stopper->command, true, &shell_events, stopper);
    return stopper;
}

static void release(void *self)
{
    struct stopper *stopper = self;
    buffer_free(&stopper->orders);
    free(stopper->text);
    free(stopper);
}

void stopper_close(struct stopper *stopper)
{
    if (!stopper)
        return;
    shell_close(stopper->shell);
    timer_free_then(stopper->timer, release);
}

void stopper_order(struct stopper *stopper, enum guard_order order, const struct shell *target)
{
    if (stopper->is_told || stopper->ended)
        return;
    guard_add_order(
        &stopper->orders, order,
        (struct guard_target){shell_token(target), shell_pid(target), !shell_has_exited(target)});
    stopper->is_told = order != GUARD_WATCH;
    if (stopper->is_told)
        timer_set(stopper->timer, PATIENCE_MS, on_ended);
    send_orders(stopper);
}

bool stopper_has_begun(const struct stopper *stopper)
{
    return shell_has_begun(stopper->shell);
}

struct result stopper_result(struct stopper *stopper)
{
    if (shell_has_exited(stopper->shell) || shell_has_ended(stopper->shell))
        return shell_result(stopper->shell);
    return (struct result){.state = STATE_LOST, .error = "the node did not answer"};
}
