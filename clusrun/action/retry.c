#include "clusrun/action/retry.h"

#include "clusrun/action/execution.h"
#include "common/alloc.h"
#include "common/number.h"
#include "common/timer.h"

#include <stdlib.h>
#include <string.h>

enum {
    KEPT_BYTES = 4096,
    SHOWN_BYTES = 200,
};

struct retrier {
    struct retry *retry;
    const struct command *command;
    const struct place *place;
    const struct action_events *events;
    void *owner;

    struct execution *execution;
    struct buffer output; /* the end of what the latest try printed */
    struct timer *next_try;
    struct timer *deadline;
    uint64_t pause;
    bool is_logging_in;
    bool must_give_up;
};

static void end(const struct retrier *retrier, enum state state)
{
    retrier->events->ended(retrier->owner, &(struct result){.state = state},
                           retrier->retry->must_log_in);
}

static void try_now(void *self);

/* The end comes from try_now, once a running try has been stopped. */
static void give_up(void *self)
{
    struct retrier *retrier = self;
    retrier->must_give_up = true;
    if (retrier->execution)
        execution_stop(retrier->execution, STATE_TIMEOUT, "it was still running");
    else
        timer_set(retrier->next_try, 0, try_now);
}

static void try_later(struct retrier *retrier)
{
    retrier->must_give_up |= !retrier->retry->deadline;
    timer_set(retrier->next_try, retrier->must_give_up ? 0 : retrier->pause, try_now);
    retrier->pause = least(2 * retrier->pause, RETRY_LONGEST_PAUSE_MS);
}

static bool on_output(void *self, enum stream stream, const char *data, size_t size)
{
    struct retrier *retrier = self;
    if (stream == STREAM_OUT || !retrier->retry->accept)
        buffer_add(&retrier->output, data, size);
    if (retrier->output.size > KEPT_BYTES)
        buffer_consume(&retrier->output, retrier->output.size - KEPT_BYTES);
    return true;
}

static void describe_failure(const struct retrier *retrier, const struct result *result)
{
    struct error *obstacle = &retrier->retry->obstacle;
    /* A try that we cut short says less than the one before it. */
    if (retrier->must_give_up && result->state == STATE_TIMEOUT && obstacle->text[0])
        return;
    struct strlist lines = {0};
    strlist_split(&lines, buffer_text(&retrier->output), "\r\n");
    const char *line = lines.count ? lines.items[lines.count - 1] : "";
    line += strlen(line) > SHOWN_BYTES ? strlen(line) - SHOWN_BYTES : 0;
    if (result->error)
        error_set(obstacle, "%s", result->error);
    else if (result->signal)
        error_set(obstacle, "killed by signal %s", result->signal);
    else
        error_set(obstacle, "exit %d%s%s", result->exit, *line ? ": " : "", line);
    strlist_free(&lines);
}

static void on_try_ended(void *self, const struct result *result, bool link_broken)
{
    struct retrier *retrier = self;
    struct retry *retry = retrier->retry;
    retry->was_sent |= !result_was_never_sent(result);
    retry->may_be_running |= result->still_running;
    retry->must_log_in = link_broken || result->still_running;
    bool has_passed =
        result->state == STATE_OK &&
        (!retry->accept || retry->accept(retry->context, buffer_text(&retrier->output)));
    if (result->state != STATE_OK)
        describe_failure(retrier, result);
    execution_close(retrier->execution);
    retrier->execution = NULL;
    if (has_passed) {
        end(retrier, STATE_OK);
        return;
    }
    retry->must_log_in |= retry->logs_in_each_time;
    try_later(retrier);
}

static void run_command(void *self)
{
    static const struct action_events events = {on_output, on_try_ended};
    struct retrier *retrier = self;
    retrier->is_logging_in = false;
    buffer_truncate(&retrier->output, 0);
    if (!retrier->must_give_up)
        retrier->execution = execution_start(retrier->place, retrier->command, &events, retrier);
}

static void on_login_failed(void *self, const struct link_failure *failure)
{
    struct retrier *retrier = self;
    error_set(&retrier->retry->obstacle, "%s", failure->cause);
    try_later(retrier);
}

static void try_now(void *self)
{
    static const struct link_events events = {run_command, on_login_failed};
    struct retrier *retrier = self;
    const struct place *place = retrier->place;
    if (retrier->must_give_up) {
        end(retrier, STATE_FAILED);
    } else if (retrier->retry->must_log_in) {
        retrier->is_logging_in = true;
        place->control->log_in_again(place->controlled, &events, retrier);
    } else {
        run_command(retrier);
    }
}

static void *start(const struct action *action, const struct place *place,
                   const struct action_events *events, void *owner)
{
    struct retry *retry = action->plan;
    uint64_t now = uv_now(place->loop);
    struct retrier *retrier = alloc_zeroed(1, sizeof *retrier);
    *retrier = (struct retrier){.retry = retry,
                                .command = &action->command,
                                .place = place,
                                .events = events,
                                .owner = owner,
                                .next_try = timer_new(place->loop, retrier),
                                .deadline = timer_new(place->loop, retrier),
                                .pause = RETRY_FIRST_PAUSE_MS,
                                .must_give_up = retry->deadline && retry->deadline <= now};
    if (retry->deadline > now)
        timer_set(retrier->deadline, retry->deadline - now, give_up);
    timer_set(retrier->next_try, retry->delay, try_now);
    return retrier;
}

static void stop(void *self, enum state state, const char *cause)
{
    (void)state, (void)cause;
    give_up(self);
}

static void release(void *self)
{
    struct retrier *retrier = self;
    execution_close(retrier->execution);
    if (retrier->is_logging_in)
        retrier->place->control->log_out(retrier->place->controlled);
    buffer_free(&retrier->output);
    timer_free(retrier->deadline);
    timer_free_then(retrier->next_try, free);
}

const struct action_type retry_action = {.start = start, .stop = stop, .close = release};
