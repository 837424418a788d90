#include "clusrun/action/execution.h"

#include "clusrun/action/feed.h"
#include "clusrun/action/guard_client.h"
#include "clusrun/action/silence.h"
#include "common/alloc.h"
#include "common/clock.h"
#include "common/number.h"
#include "common/timer.h"

#include <stdlib.h>

enum {
    LINGER_MS = 4000,       /* output that is open after the exit is given up after this silence */
    SHORT_LINGER_MS = 1000, /* the same for our own scripts, and when a stop is deferred */
    DRAIN_MS = 3000,        /* how long the output has to close after a stop */
    DRAIN_BYTES = 16 << 20, /* more than sshd and the window hold: past it, a child is writing */
    GUARD_START_MS = 5000,  /* added to the time limit for a guard that starts first */
    COUNTED_PAUSE_MS = 1000,
    LAST_LOOK_MS = 20, /* before a timeout, to read what came while this process was suspended */
    INPUT_CHUNK_SIZE = 64 * 1024,
};

struct execution {
    struct place place;
    const struct command *command;
    struct input *input;
    void (*writable)(void *owner);
    const struct action_events *events;
    void *owner;

    struct process *process;
    const struct process_status *status; /* of that, and all zero until it is started */
    struct feed *feed;
    struct guard *guard;
    struct silence *silence; /* once the command has exited */
    struct timer *limit;
    struct timer *wrap_up; /* for the end of draining, and then for the report */

    bool is_held;
    bool paused;
    bool is_timed;      /* `limit` is set for --timeout, which does not run while paused */
    uint64_t time_left; /* of that, at `limit_set_at` */
    uint64_t limit_set_at;
    uint64_t bytes_after_exit;
    bool output_over; /* it has closed, or we have given up on it */
    bool guard_over;
    bool reported;

    char *stop_cause;     /* set once a stop is under way */
    char *deferred_cause; /* in its place while a stop waits, as the command has exited by itself */
    enum state stopped_as;
    char *stop_error;
};

static struct result stopped_result(struct execution *execution)
{
    struct result result = {.state = execution->stopped_as, .error = execution->stop_cause};
    struct process *process = execution->process;
    if (!process)
        return result;
    const char *doubt = NULL;
    if (execution->status->pid) {
        struct result guard = guard_result(execution->guard);
        if (guard.state != STATE_OK)
            doubt = guard.error;
        else if (!execution->status->has_ended)
            doubt = "its output is still open, so a process that was not found may hold it";
    } else if (!execution->command->raw) {
        struct error what;
        struct error why;
        error_set(&what, "%s before the command started", execution->stop_cause);
        process_explain_delay(process, what.text, &why);
        result.error = execution->stop_error = alloc_text(why.text);
    } else if (!execution->status->has_ended || process_result(process).state == STATE_LOST) {
        doubt = "a raw command cannot be stopped";
    }
    /* An unconfirmed stop is the graver news, and implies that output may be missing. */
    result.output_open = !doubt && execution->status->has_begun && !execution->status->has_ended;
    if (doubt) {
        execution->stop_error =
            alloc_format("%s; the stop was not confirmed: %s", execution->stop_cause, doubt);
        result.error = execution->stop_error;
        result.still_running = true;
    }
    return result;
}

/* The guard of --kill-on-disconnect has ended while the command still waits for its go-ahead. */
static bool lacks_guard(const struct execution *execution)
{
    const struct process_status *status = execution->status;
    return execution->guard_over && !execution->stop_cause && execution->process &&
           !status->has_begun && !status->has_exited && !status->has_ended;
}

static struct result natural_result(struct execution *execution)
{
    if (!execution->process || lacks_guard(execution)) {
        /* The guard comes first, and without it the command is not sent. */
        struct result result = guard_result(execution->guard);
        result.state = state_before_command(result.state);
        return result;
    }
    struct result result = process_result(execution->process);
    result.output_open = !execution->status->has_ended;
    if (result.output_open && execution->command->awaits_close && execution->deferred_cause &&
        execution->stopped_as == STATE_TIMEOUT)
        return (struct result){.state = STATE_TIMEOUT,
                               .error =
                                   "a background process, which is left running, holds the output",
                               .output_open = true};
    if (result.state == STATE_LOST && execution->feed && !feed_is_over(execution->feed))
        result.note = !remote_filters_input(execution->command)
                          ? "its input was cut, and the command may have taken a part for the whole"
                          : "its input was cut; the node stops the command before it sees an end";
    return result;
}

static void report(void *self)
{
    struct execution *execution = self;
    execution->reported = true;
    struct result result =
        execution->stop_cause ? stopped_result(execution) : natural_result(execution);
    execution->events->ended(execution->owner, &result,
                             !execution->process || execution->status->broke_link);
}

static void clear_limit(struct execution *execution)
{
    execution->is_timed = false;
    timer_clear(execution->limit);
}

/* Once the output is over: ends the guard if there is one, and then reports. */
static void settle(struct execution *execution)
{
    if (!execution->output_over || execution->reported)
        return;
    silence_cancel(execution->silence);
    timer_clear(execution->wrap_up);
    clear_limit(execution);
    if (!execution->guard || execution->guard_over)
        timer_set(execution->wrap_up, 0, report);
    else if (execution->stop_cause || process_result(execution->process).state == STATE_LOST)
        guard_tell(execution->guard, GUARD_STOP, execution->process);
    else
        guard_tell(execution->guard, GUARD_DISMISS, execution->process);
}

static void end_output(void *self)
{
    struct execution *execution = self;
    execution->output_over = true;
    settle(execution);
}

/* Restarts the wait for output that stays open after an exit or a stop. A pause suspends it. */
static void await_quiet(struct execution *execution)
{
    if (execution->output_over)
        return;
    bool is_hurried = execution->writable || execution->deferred_cause;
    if (execution->paused) {
        silence_cancel(execution->silence);
        timer_clear(execution->wrap_up);
    } else if (execution->stop_cause && execution->guard_over) {
        timer_set(execution->wrap_up, DRAIN_MS, end_output);
    } else if (!execution->stop_cause && execution->silence &&
               (is_hurried || !execution->command->awaits_close)) {
        silence_await(execution->silence, is_hurried ? SHORT_LINGER_MS : LINGER_MS);
    }
}

static void start_command(struct execution *execution);

static void on_guard_ready(void *self)
{
    struct execution *execution = self;
    if (!execution->process && !execution->stop_cause)
        start_command(execution);
}

/* The command starts only now, or a connection could break before the guard knew of it. */
static void on_guard_watching(void *self)
{
    struct execution *execution = self;
    if (!execution->stop_cause && !execution->output_over)
        process_go(execution->process);
}

static void on_guard_ended(void *self)
{
    struct execution *execution = self;
    execution->guard_over = true;
    /* Without its guard the command gets no go-ahead. */
    if (lacks_guard(execution))
        process_hold_back(execution->process);
    /* What could not be stopped may print for ever. */
    if (!execution->process || lacks_guard(execution) ||
        (execution->stop_cause && guard_result(execution->guard).state != STATE_OK))
        execution->output_over = true;
    await_quiet(execution);
    settle(execution);
}

static void start_guard(struct execution *execution)
{
    static const struct guard_events events = {on_guard_ready, on_guard_watching, on_guard_ended};
    guard_close(execution->guard);
    execution->guard_over = false;
    execution->guard = guard_start(&execution->place, execution->command, &events, execution);
}

static void enforce_stop(struct execution *execution)
{
    silence_cancel(execution->silence);
    if (!execution->process) {
        execution->guard_over = true;
        end_output(execution);
    } else if (execution->status->pid) {
        clear_limit(execution);
        if (!execution->guard || execution->guard_over)
            start_guard(execution);
        guard_tell(execution->guard, GUARD_STOP, execution->process);
    } else {
        process_hold_back(execution->process);
        end_output(execution);
    }
}

/* Output that is still open by now is held by a background process, so the stop goes ahead. */
static void on_drain_limit(void *self)
{
    struct execution *execution = self;
    if (execution->paused && execution->bytes_after_exit < DRAIN_BYTES) {
        timer_set(execution->limit, DRAIN_MS, on_drain_limit);
        return;
    }
    execution->stop_cause = execution->deferred_cause;
    execution->deferred_cause = NULL;
    enforce_stop(execution);
}

/* A command that ended by itself keeps its result, or `resume` would run it a second time. */
static void defer_stop(struct execution *execution)
{
    execution->deferred_cause = execution->stop_cause;
    execution->stop_cause = NULL;
    clear_limit(execution);
    timer_set(execution->limit, SHORT_LINGER_MS + DRAIN_MS, on_drain_limit);
    await_quiet(execution);
}

void execution_stop(void *self, enum state state, const char *cause)
{
    struct execution *execution = self;
    if (execution->stop_cause || execution->deferred_cause || execution->output_over)
        return;
    execution->stop_cause = alloc_text(cause);
    execution->stopped_as = state;
    feed_free(execution->feed);
    execution->feed = NULL;
    if (execution->status->has_exited)
        defer_stop(execution);
    else
        enforce_stop(execution);
}

static void on_time_up(void *self)
{
    struct execution *execution = self;
    struct error cause;
    error_set(&cause, "stopped after %gs", (double)execution->command->timeout / 1000);
    execution_stop(execution, STATE_TIMEOUT, cause.text);
}

static void on_limit(void *self);

/* A command cannot go on while its output is not taken, so the limit stands still meanwhile. */
static void set_limit(struct execution *execution, uint64_t milliseconds)
{
    execution->is_timed = true;
    execution->time_left = milliseconds;
    execution->limit_set_at = uv_now(execution->place.loop);
    if (execution->paused && milliseconds)
        timer_clear(execution->limit);
    else
        timer_set(execution->limit, milliseconds, on_limit);
}

/* The start of each pause does count, or a command that prints without end could not time out. */
static void set_paused(struct execution *execution, bool paused)
{
    if (execution->paused == paused)
        return;
    execution->paused = paused;
    process_pause(execution->process, paused);
    if (!execution->is_timed || !execution->time_left)
        return;
    uint64_t spent = uv_now(execution->place.loop) - execution->limit_set_at;
    if (!paused)
        spent = least(spent, least(COUNTED_PAUSE_MS, 1 + execution->command->timeout / 10));
    set_limit(execution, execution->time_left - least(spent, execution->time_left));
}

/* The time in which the user is asked for sudo's password is not the node's. */
static void on_limit(void *self)
{
    struct execution *execution = self;
    uint64_t timeout = execution->command->timeout;
    uint64_t last_wait = vault_last_wait(execution->place.vault);
    bool awaits_password = execution->command->sudo && !execution->status->has_begun && last_wait &&
                           clock_steady_ms() - last_wait < timeout;
    execution->is_timed = false;
    if (awaits_password)
        set_limit(execution, timeout);
    else
        timer_set(execution->limit, LAST_LOOK_MS, on_time_up);
}

/* The chunk is freed, since thousands of nodes may be waiting for their next one. */
static void on_input_chunk(void *self, struct buffer *chunk, uint64_t ready)
{
    const struct execution *execution = self;
    if (chunk->size) {
        process_announce(execution->process, ready);
        process_write(execution->process, chunk->data, chunk->size);
    } else {
        process_end_input(execution->process);
    }
    buffer_free(chunk);
}

static void on_input_failed(void *self, const char *cause)
{
    execution_stop(self, STATE_CANCELLED, cause);
}

static void on_marked(void *self)
{
    struct execution *execution = self;
    if (execution->guard)
        guard_tell(execution->guard, GUARD_WATCH, execution->process);
    else if (!execution->is_held)
        process_go(execution->process);
}

static void on_begun(void *self)
{
    static const struct feed_source source = {.check = input_check, .read = input_read};
    static const struct feed_events events = {on_input_chunk, on_input_failed};
    struct execution *execution = self;
    if (execution->output_over)
        return;
    if (execution->command->timeout && execution->command->sudo)
        set_limit(execution, execution->command->timeout);
    if (execution->input)
        execution->feed = feed_start(execution->place.loop, &source, execution->input,
                                     INPUT_CHUNK_SIZE, &events, execution);
    if (execution->writable) {
        clear_limit(execution);
        execution->writable(execution->owner);
    }
}

static void on_data(void *self, enum stream stream, const char *data, size_t size)
{
    struct execution *execution = self;
    if (execution->reported)
        return;
    if (execution->status->has_exited || execution->guard_over)
        execution->bytes_after_exit += size;
    if (!execution->events->output(execution->owner, stream, data, size))
        set_paused(execution, true);
    /* After a stop only what is on its way is awaited, not a writer that the guard did not find. */
    if (!execution->stop_cause || execution->paused)
        await_quiet(execution);
    if (execution->stop_cause && execution->guard_over && execution->bytes_after_exit > DRAIN_BYTES)
        end_output(execution);
}

static void on_drained(void *self)
{
    struct execution *execution = self;
    feed_drained(execution->feed);
    if (execution->writable && !execution->output_over)
        execution->writable(execution->owner);
}

/* A stop that the guard has not yet been told of becomes a deferred one. */
static void on_exited(void *self)
{
    struct execution *execution = self;
    if (execution->output_over)
        return;
    execution->silence = silence_new(&execution->place, execution->command, execution->process,
                                     end_output, execution);
    if (execution->stop_cause) {
        if (guard_has_begun(execution->guard))
            return;
        guard_close(execution->guard);
        execution->guard = NULL;
        execution->guard_over = false;
        defer_stop(execution);
    }
    await_quiet(execution);
}

static void start_command(struct execution *execution)
{
    static const struct process_events events = {on_begun,  on_data,    on_drained,
                                                 on_exited, end_output, on_marked};
    execution->process = process_start(&execution->place, execution->command,
                                       execution->input || execution->writable, &events, execution);
    execution->status = process_status(execution->process);
    if (execution->command->timeout)
        set_limit(execution, execution->command->timeout);
}

struct execution *execution_start_fed(const struct place *place, const struct command *command,
                                      void (*writable)(void *owner),
                                      const struct action_events *events, void *owner)
{
    static const struct process_status unstarted;
    struct execution *execution = alloc_zeroed(1, sizeof *execution);
    *execution = (struct execution){.place = *place,
                                    .command = command,
                                    .input = command->input && !writable ? place->input : NULL,
                                    .writable = writable,
                                    .events = events,
                                    .owner = owner,
                                    .status = &unstarted,
                                    .limit = timer_new(place->loop, execution),
                                    .wrap_up = timer_new(place->loop, execution)};
    if (!command->kill_on_disconnect) {
        start_command(execution);
        return execution;
    }
    start_guard(execution);
    if (command->timeout)
        set_limit(execution, command->timeout + GUARD_START_MS);
    return execution;
}

struct execution *execution_start(const struct place *place, const struct command *command,
                                  const struct action_events *events, void *owner)
{
    return execution_start_fed(place, command, NULL, events, owner);
}

struct execution *execution_start_held(const struct place *place, const struct command *command,
                                       const struct action_events *events, void *owner)
{
    struct execution *execution = execution_start(place, command, events, owner);
    execution->is_held = true;
    clear_limit(execution);
    return execution;
}

void execution_release(struct execution *execution)
{
    execution->is_held = false;
    if (execution->output_over)
        return;
    if (execution->command->timeout)
        set_limit(execution, execution->command->timeout);
    process_set_command(execution->process, execution->command);
    process_go(execution->process);
}

void execution_write(struct execution *execution, const char *data, size_t size)
{
    process_write(execution->process, data, size);
}

void execution_end_input(struct execution *execution)
{
    process_end_input(execution->process);
}

void execution_nudge(void *self)
{
    struct execution *execution = self;
    if (execution->paused) {
        set_paused(execution, false);
        await_quiet(execution);
    }
    feed_nudge(execution->feed);
}

static void release(void *self)
{
    struct execution *execution = self;
    free(execution->stop_cause);
    free(execution->deferred_cause);
    free(execution->stop_error);
    free(execution);
}

void execution_close(void *self)
{
    struct execution *execution = self;
    if (!execution)
        return;
    feed_free(execution->feed);
    silence_free(execution->silence);
    guard_close(execution->guard);
    process_close(execution->process);
    timer_free(execution->limit);
    timer_free_then(execution->wrap_up, release);
}

static void *start_action(const struct action *action, const struct place *place,
                          const struct action_events *events, void *owner)
{
    return execution_start(place, &action->command, events, owner);
}

const struct action_type command_action = {.start = start_action,
                                           .nudge = execution_nudge,
                                           .stop = execution_stop,
                                           .close = execution_close};
