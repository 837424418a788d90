#include "clusrun/action/guard_client.h"

#include "common/alloc.h"
#include "common/timer.h"

#include <stdlib.h>
#include <string.h>

/* The guard needs five seconds at most. The rest is for a busy node's login shell. */
enum {
    PATIENCE_MS = 15000
};

struct guard {
    char *text;
    struct command command;
    struct process *process;
    struct timer *timer;
    const struct process *target; /* of an order that waits until it is ready */
    enum guard_order order;
    bool ended;
    struct buffer output; /* its last few bytes, which may be the start of a verdict */
    enum guard_verdict verdict;
    const struct guard_events *events;
    void *owner;
};

static void send_order(struct guard *guard)
{
    const struct process *target = guard->target;
    if (!target || !guard_has_begun(guard))
        return;
    const struct process_status *status = process_status(target);
    struct buffer order = {0};
    guard_add_order(&order, guard->order,
                    (struct guard_target){status->token, status->pid, !status->has_exited,
                                          process_link(target) != process_link(guard->process)});
    process_write(guard->process, order.data, order.size);
    buffer_free(&order);
    guard->target = NULL;
}

static void on_begun(void *self)
{
    struct guard *guard = self;
    send_order(guard);
    if (!guard->ended)
        guard->events->ready(guard->owner);
}

static void on_ended(void *self)
{
    struct guard *guard = self;
    timer_clear(guard->timer);
    if (guard->ended)
        return;
    guard->ended = true;
    guard->events->ended(guard->owner);
}

/* A start-up file may have left a process that prints, or that holds the output open. */
static void on_data(void *self, enum stream stream, const char *data, size_t size)
{
    struct guard *guard = self;
    struct buffer *output = &guard->output;
    size_t length = strlen(GUARD_VERDICT);
    if (stream != STREAM_OUT || guard->ended)
        return;
    buffer_add(output, data, size);
    const char *found = NULL;
    while (!guard->ended && (found = memmem(output->data, output->size, GUARD_VERDICT, length)) &&
           found[length]) {
        int digit = found[length] - '0';
        buffer_consume(output, (size_t)(found - output->data) + length);
        if (digit == GUARD_WATCHING) {
            guard->events->watching(guard->owner);
            continue;
        }
        if (digit >= GUARD_DONE && digit < GUARD_WATCHING)
            guard->verdict = (enum guard_verdict)digit;
        on_ended(guard);
    }
    if (output->size > length)
        buffer_consume(output, output->size - length);
}

struct guard *guard_start(const struct place *place, const struct command *rights,
                          const struct guard_events *events, void *owner)
{
    static const struct process_events process_events = {
        .begun = on_begun, .data = on_data, .ended = on_ended};
    struct guard *guard = alloc_zeroed(1, sizeof *guard);
    guard->text = guard_command();
    guard->command = (struct command){.text = guard->text,
                                      .ok_codes[0] = true,
                                      .sudo = rights->sudo,
                                      .sudo_user = rights->sudo_user};
    guard->timer = timer_new(place->loop, guard);
    guard->events = events;
    guard->owner = owner;
    guard->order = GUARD_WATCH;
    guard->verdict = GUARD_NO_VERDICT;
    struct place beside = *place;
    beside.link_is_shared = false; /* it cannot wait for the pool to find room */
    guard->process = process_start(&beside, &guard->command, true, &process_events, guard);
    return guard;
}

static void release(void *self)
{
    struct guard *guard = self;
    buffer_free(&guard->output);
    free(guard->text);
    free(guard);
}

void guard_close(struct guard *guard)
{
    if (!guard)
        return;
    process_close(guard->process);
    timer_free_then(guard->timer, release);
}

void guard_tell(struct guard *guard, enum guard_order order, const struct process *target)
{
    if (guard->order != GUARD_WATCH || guard->ended)
        return;
    guard->order = order;
    guard->target = target;
    if (order != GUARD_WATCH)
        timer_set(guard->timer, PATIENCE_MS, on_ended);
    send_order(guard);
}

bool guard_has_begun(const struct guard *guard)
{
    return process_status(guard->process)->has_begun;
}

struct result guard_result(struct guard *guard)
{
    static const char *const doubts[] = {
        [GUARD_SOME_LEFT] = "some processes could not be stopped",
        [GUARD_CANNOT_LIST] = "the node's processes could not be listed",
        [GUARD_NOT_FOUND] = "another connection to the node did not find the command",
    };
    if (guard->verdict != GUARD_NO_VERDICT)
        return (struct result){.state = guard->verdict == GUARD_DONE ? STATE_OK : STATE_FAILED,
                               .error = doubts[guard->verdict]};
    if (!process_status(guard->process)->has_exited && !process_status(guard->process)->has_ended)
        return (struct result){.state = STATE_LOST, .error = "the node did not answer"};
    struct result result = process_result(guard->process);
    if (!result.error)
        result = (struct result){.state = STATE_FAILED,
                                 .error = "the script that stops it ended without an answer"};
    return result;
}
