#include "clusrun/engine/comeback.h"

#include "clusrun/engine/boot_id.h"
#include "clusrun/engine/execution.h"
#include "common/alloc.h"
#include "common/timer.h"

#include <stdlib.h>
#include <string.h>

enum {
    DEFAULT_PATIENCE_MS = 10 * 60 * 1000,
    BOOT_ID_TIMEOUT_MS = 30000,
    FIRST_PAUSE_MS = 250,
    LONGEST_PAUSE_MS = 5000,
    KEPT_BYTES = 4096,
    SHOWN_BYTES = 200,
};

enum goal {
    GOAL_OLD_BOOT_ID,
    GOAL_NEW_BOOT_ID,
    GOAL_VERIFY
};

struct comeback {
    struct place place;
    struct dialer *dialer;
    const struct comeback_events *events;
    void *owner;
    struct command read_boot_id;
    struct command verify;

    enum goal goal;
    char *old_boot_id;
    char *last_boot_id;   /* what the try before this one read, or NULL */
    bool has_no_news;     /* it was resumed, and has not been able to log in yet */
    struct result result; /* of the command; its only string is `note` */
    char *note;
    bool awaiting;
    struct connection *connection;
    bool must_reconnect;
    struct execution *execution;
    struct buffer said; /* the end of what the latest try printed */
    struct timer *step;
    struct timer *deadline;
    uint64_t pause;
    struct error obstacle; /* why the latest try failed */
    bool out_of_time;
    char *cancel_cause;
};

static void try_again(void *self);

static uint64_t patience(const struct comeback *comeback)
{
    uint64_t given = comeback->place.job->rollout.verify_timeout;
    return given ? given : DEFAULT_PATIENCE_MS;
}

static void end(struct comeback *comeback, enum state state, const char *error)
{
    struct result result = comeback->result;
    result.state = state;
    result.error = error;
    result.is_waiting = comeback->awaiting && state != STATE_OK &&
                        (comeback->cancel_cause || comeback->has_no_news);
    result.boot_id = result.is_waiting ? comeback->old_boot_id : NULL;
    comeback->events->ended(comeback->owner, &result);
}

static void give_up(void *self)
{
    struct comeback *comeback = self;
    bool awaits_boot = comeback->goal == GOAL_NEW_BOOT_ID;
    struct error why;
    if (comeback->cancel_cause)
        error_set(&why, "%s while waiting for %s", comeback->cancel_cause,
                  awaits_boot ? "the reboot" : "--verify to pass");
    else
        error_set(&why, "%s within %gs: %s",
                  awaits_boot ? "not back with a new boot id" : "--verify did not pass",
                  (double)patience(comeback) / 1000, comeback->obstacle.text);
    /* A command that was cut off, on a node that never showed a reboot, has no known end. */
    if (awaits_boot && comeback->result.state == STATE_LOST)
        end(comeback, STATE_LOST, why.text);
    else
        end(comeback, comeback->cancel_cause ? STATE_CANCELLED : STATE_FAILED, why.text);
}

static bool must_give_up(const struct comeback *comeback)
{
    return comeback->out_of_time || comeback->cancel_cause;
}

static void wind_up(struct comeback *comeback)
{
    if (comeback->execution)
        execution_stop(comeback->execution, STATE_TIMEOUT, "it was still running");
    else
        timer_set(comeback->step, 0, give_up);
}

static void on_deadline(void *self)
{
    struct comeback *comeback = self;
    comeback->out_of_time = true;
    wind_up(comeback);
}

static void try_later(struct comeback *comeback)
{
    if (must_give_up(comeback)) {
        wind_up(comeback);
        return;
    }
    timer_set(comeback->step, comeback->pause, try_again);
    comeback->pause =
        comeback->pause * 2 < LONGEST_PAUSE_MS ? comeback->pause * 2 : LONGEST_PAUSE_MS;
}

static bool on_output(void *self, enum stream stream, const char *data, size_t size)
{
    struct comeback *comeback = self;
    if (stream == STREAM_OUT || comeback->goal == GOAL_VERIFY)
        buffer_add(&comeback->said, data, size);
    if (comeback->said.size > KEPT_BYTES)
        buffer_consume(&comeback->said, comeback->said.size - KEPT_BYTES);
    return true;
}

static void describe_try(struct comeback *comeback, const struct result *result, const char *line)
{
    struct error *obstacle = &comeback->obstacle;
    /* A try that we cut short says less than the one before it. */
    if (must_give_up(comeback) && result->state == STATE_TIMEOUT && obstacle->text[0])
        return;
    if (result->error)
        error_set(obstacle, "%s", result->error);
    else if (result->signal)
        error_set(obstacle, "killed by signal %s", result->signal);
    else if (result->state == STATE_OK)
        error_set(obstacle, "the node's answer has no boot id");
    else
        error_set(obstacle, "exit %d%s%s", result->exit, *line ? ": " : "", line);
}

static void announce_prepared(void *self)
{
    struct comeback *comeback = self;
    comeback->events->prepared(comeback->owner);
}

static void refuse_reboot(void *self)
{
    struct comeback *comeback = self;
    error_wrap(&comeback->obstacle, "the command was not sent, as the boot id could not be read");
    end(comeback, comeback->must_reconnect ? STATE_UNREACHABLE : STATE_FAILED,
        comeback->obstacle.text);
}

static void succeed(void *self)
{
    struct comeback *comeback = self;
    end(comeback, STATE_OK, NULL);
}

/* Takes the id over. */
static bool has_restarted(struct comeback *comeback, char *boot_id)
{
    bool is_new = boot_id_shows_restart(comeback->old_boot_id, comeback->last_boot_id, boot_id);
    free(comeback->last_boot_id);
    comeback->last_boot_id = boot_id;
    error_set(&comeback->obstacle, "the boot id has not changed");
    return is_new;
}

/* What comes after a try that ran to its end, or NULL to try the same again. */
static void (*next_step(struct comeback *comeback, bool ok))(void *)
{
    if (comeback->goal == GOAL_VERIFY)
        return ok ? succeed : NULL;
    char *boot_id = ok ? boot_id_find(buffer_text(&comeback->said)) : NULL;
    if (comeback->goal == GOAL_OLD_BOOT_ID) {
        comeback->old_boot_id = boot_id;
        return boot_id ? announce_prepared : refuse_reboot;
    }
    if (!boot_id || !has_restarted(comeback, boot_id))
        return NULL;
    error_set(&comeback->obstacle, "it has not run yet");
    comeback->goal = GOAL_VERIFY;
    comeback->pause = FIRST_PAUSE_MS;
    return comeback->verify.text ? try_again : succeed;
}

static void on_try_ended(void *self, const struct result *result, bool link_broken)
{
    struct comeback *comeback = self;
    struct strlist lines = {0};
    strlist_split(&lines, buffer_text(&comeback->said), "\r\n");
    const char *line = lines.count ? lines.items[lines.count - 1] : "";
    describe_try(comeback, result,
                 line + (strlen(line) > SHOWN_BYTES ? strlen(line) - SHOWN_BYTES : 0));
    comeback->has_no_news &= result_was_never_sent(result);
    comeback->must_reconnect = link_broken || result->still_running;
    if (result->still_running && comeback->goal == GOAL_VERIFY)
        comeback->result.note =
            "a --verify command may still be running: its stop was not confirmed";
    void (*next)(void *) = next_step(comeback, result->state == STATE_OK);
    strlist_free(&lines);
    execution_close(comeback->execution);
    comeback->execution = NULL;
    if (!next) {
        /* A node that is going down may leave its connections hanging rather than close them. */
        comeback->must_reconnect |= comeback->goal == GOAL_NEW_BOOT_ID;
        try_later(comeback);
        return;
    }
    if (next == succeed)
        timer_clear(comeback->deadline);
    timer_set(comeback->step, 0, next);
}

static void run_try(struct comeback *comeback)
{
    static const struct execution_events events = {on_output, on_try_ended};
    buffer_truncate(&comeback->said, 0);
    comeback->execution =
        execution_start(&comeback->place,
                        comeback->goal == GOAL_VERIFY ? &comeback->verify : &comeback->read_boot_id,
                        NULL, &events, comeback);
}

static void on_opened(void *self)
{
    struct comeback *comeback = self;
    comeback->place.link = connection_link(comeback->connection);
    if (!must_give_up(comeback))
        run_try(comeback);
}

static void on_failed(void *self, const struct link_failure *failure)
{
    struct comeback *comeback = self;
    error_set(&comeback->obstacle, "%s", failure->cause);
    try_later(comeback);
}

static void try_again(void *self)
{
    static const struct link_events events = {on_opened, on_failed};
    struct comeback *comeback = self;
    if (must_give_up(comeback)) {
        give_up(comeback);
    } else if (comeback->must_reconnect) {
        connection_close(comeback->connection);
        comeback->connection =
            connection_open(comeback->dialer, comeback->place.task->node, &events, comeback);
    } else {
        run_try(comeback);
    }
}

static struct comeback *comeback_new(const struct place *place, struct dialer *dialer,
                                     const struct comeback_events *events, void *owner)
{
    const struct job *job = place->job;
    struct comeback *comeback = alloc_zeroed(1, sizeof *comeback);
    *comeback = (struct comeback){
        .place = *place,
        .dialer = dialer,
        .events = events,
        .owner = owner,
        .read_boot_id = {.text = boot_id_command(),
                         .timeout = BOOT_ID_TIMEOUT_MS,
                         .ok_codes[0] = true},
        .verify = comeback_verify_command(job),
        .step = timer_new(place->loop, comeback),
        .deadline = timer_new(place->loop, comeback),
        .pause = FIRST_PAUSE_MS,
    };
    return comeback;
}

struct comeback *comeback_prepare(const struct place *place, struct dialer *dialer,
                                  const struct comeback_events *events, void *owner)
{
    struct comeback *comeback = comeback_new(place, dialer, events, owner);
    if (place->job->rollout.reboot)
        run_try(comeback);
    else
        timer_set(comeback->step, 0, announce_prepared);
    return comeback;
}

struct command comeback_verify_command(const struct job *job)
{
    return (struct command){.text = job->rollout.verify,
                            .environment = job->command.environment,
                            .workdir = job->command.workdir,
                            .timeout = job->command.timeout,
                            .ok_codes[0] = true,
                            .sudo = job->command.sudo,
                            .pty = job->command.pty,
                            .raw = job->command.raw};
}

static bool is_shutdown_signal(const char *signal)
{
    return strcmp(signal, "TERM") == 0 || strcmp(signal, "HUP") == 0 || strcmp(signal, "KILL") == 0;
}

bool comeback_is_due(const struct comeback *comeback, const struct result *command)
{
    bool was_cut_off = command->state == STATE_LOST ||
                       (command->state == STATE_SIGNALED && is_shutdown_signal(command->signal));
    return command->state == STATE_OK || (comeback->old_boot_id && was_cut_off);
}

struct result comeback_await(struct comeback *comeback, const struct result *command,
                             bool link_broken, struct connection *connection)
{
    comeback->result = (struct result){.state = command->state,
                                       .has_exit = command->has_exit,
                                       .exit = command->exit,
                                       .output_open = command->output_open};
    comeback->result.note = comeback->note = alloc_text(
        command->state == STATE_OK ? command->note
                                   : "the command was cut off before it gave an exit status");
    comeback->awaiting = true;
    comeback->connection = connection;
    comeback->goal = comeback->old_boot_id ? GOAL_NEW_BOOT_ID : GOAL_VERIFY;
    comeback->must_reconnect = link_broken || comeback->old_boot_id;
    error_set(&comeback->obstacle, "%s", comeback->must_reconnect ? "no connection" : "");
    timer_set(comeback->deadline, patience(comeback), on_deadline);
    timer_set(comeback->step, comeback->old_boot_id ? FIRST_PAUSE_MS : 0, try_again);
    struct result so_far = comeback->result;
    so_far.is_waiting = true;
    so_far.boot_id = comeback->old_boot_id;
    return so_far;
}

struct comeback *comeback_resume(const struct place *place, struct dialer *dialer,
                                 const struct result *earlier, const struct comeback_events *events,
                                 void *owner)
{
    struct comeback *comeback = comeback_new(place, dialer, events, owner);
    struct result command = *earlier;
    command.state = earlier->boot_id && !earlier->has_exit ? STATE_LOST : STATE_OK;
    command.note = "only the wait went on: the command had run in an earlier try";
    comeback->old_boot_id = alloc_text(earlier->boot_id);
    comeback->has_no_news = true;
    (void)comeback_await(comeback, &command, true, NULL);
    if (!comeback->old_boot_id && !comeback->verify.text)
        timer_set(comeback->step, 0, succeed);
    return comeback;
}

void comeback_cancel(struct comeback *comeback, const char *cause)
{
    if (comeback->cancel_cause)
        return;
    comeback->cancel_cause = alloc_text(cause);
    if (comeback->awaiting)
        wind_up(comeback);
}

static void release(void *self)
{
    struct comeback *comeback = self;
    buffer_free(&comeback->said);
    free(comeback->note);
    free(comeback->old_boot_id);
    free(comeback->last_boot_id);
    free(comeback->cancel_cause);
    free(comeback);
}

void comeback_close(struct comeback *comeback)
{
    if (!comeback)
        return;
    execution_close(comeback->execution);
    connection_close(comeback->connection);
    timer_free(comeback->deadline);
    timer_free_then(comeback->step, release);
}
