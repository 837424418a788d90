#include "clusrun/action/stopper.h"

#include "common/alloc.h"
#include "common/timer.h"

#include <stdlib.h>
#include <string.h>

/* The guard needs five seconds at most. The rest is for a busy node's login shell. */
enum {
    PATIENCE_MS = 15000
};

struct stopper {
    char *text;
    struct command command;
    struct shell *shell;
    struct timer *timer;
    const struct shell *target; /* of an order that waits until it is ready */
    enum guard_order order;
    bool ended;
    struct buffer output; /* its last few bytes, which may begin the verdict */
    enum guard_verdict verdict;
    const struct stopper_events *events;
    void *owner;
};

static void send_order(struct stopper *stopper)
{
    const struct shell *target = stopper->target;
    if (!target || !shell_has_begun(stopper->shell))
        return;
    struct buffer order = {0};
    guard_add_order(&order, stopper->order,
                    (struct guard_target){shell_token(target), shell_pid(target),
                                          !shell_has_exited(target),
                                          shell_link(target) != shell_link(stopper->shell)});
    shell_write(stopper->shell, order.data, order.size);
    buffer_free(&order);
    stopper->target = NULL;
}

static void on_begun(void *self)
{
    struct stopper *stopper = self;
    send_order(stopper);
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

/* A start-up file may have left a process that prints, or that holds the output open. */
static void on_data(void *self, enum stream stream, const char *data, size_t size)
{
    struct stopper *stopper = self;
    struct buffer *output = &stopper->output;
    size_t length = strlen(GUARD_VERDICT);
    if (stream != STREAM_OUT || stopper->ended)
        return;
    buffer_add(output, data, size);
    const char *found = NULL;
    while (!stopper->ended && (found = memmem(output->data, output->size, GUARD_VERDICT, length)) &&
           found[length]) {
        int digit = found[length] - '0';
        buffer_consume(output, (size_t)(found - output->data) + length);
        if (digit == GUARD_WATCHING) {
            stopper->events->watching(stopper->owner);
            continue;
        }
        if (digit >= GUARD_DONE && digit < GUARD_WATCHING)
            stopper->verdict = (enum guard_verdict)digit;
        on_ended(stopper);
    }
    if (output->size > length)
        buffer_consume(output, output->size - length);
}

struct stopper *stopper_start(const struct place *place, bool sudo,
                              const struct stopper_events *events, void *owner)
{
    static const struct shell_events shell_events = {
        .begun = on_begun, .data = on_data, .ended = on_ended};
    struct stopper *stopper = alloc_zeroed(1, sizeof *stopper);
    stopper->text = guard_command();
    stopper->command = (struct command){.text = stopper->text, .ok_codes[0] = true, .sudo = sudo};
    stopper->timer = timer_new(place->loop, stopper);
    stopper->events = events;
    stopper->owner = owner;
    stopper->order = GUARD_WATCH;
    stopper->verdict = GUARD_NO_VERDICT;
    struct place beside = *place;
    beside.link_is_shared = false; /* it cannot wait for the pool to find room */
    stopper->shell = shell_start(&beside, &stopper->command, true, &shell_events, stopper);
    return stopper;
}

static void release(void *self)
{
    struct stopper *stopper = self;
    buffer_free(&stopper->output);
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
    if (stopper->order != GUARD_WATCH || stopper->ended)
        return;
    stopper->order = order;
    stopper->target = target;
    if (order != GUARD_WATCH)
        timer_set(stopper->timer, PATIENCE_MS, on_ended);
    send_order(stopper);
}

bool stopper_has_begun(const struct stopper *stopper)
{
    return shell_has_begun(stopper->shell);
}

struct result stopper_result(struct stopper *stopper)
{
    static const char *const doubts[] = {
        [GUARD_SOME_LEFT] = "some processes could not be stopped",
        [GUARD_CANNOT_LIST] = "the node's processes could not be listed",
        [GUARD_NOT_FOUND] = "another connection to the node did not find the command",
    };
    if (stopper->verdict != GUARD_NO_VERDICT)
        return (struct result){.state = stopper->verdict == GUARD_DONE ? STATE_OK : STATE_FAILED,
                               .error = doubts[stopper->verdict]};
    if (!shell_has_exited(stopper->shell) && !shell_has_ended(stopper->shell))
        return (struct result){.state = STATE_LOST, .error = "the node did not answer"};
    struct result result = shell_result(stopper->shell);
    if (!result.error)
        result = (struct result){.state = STATE_FAILED,
                                 .error = "the script that stops it ended without an answer"};
    return result;
}
