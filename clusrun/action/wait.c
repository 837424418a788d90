#include "clusrun/action/wait.h"

#include "clusrun/action/boot_id.h"
#include "clusrun/action/durable/durable.h"
#include "clusrun/action/local.h"
#include "clusrun/action/retry.h"
#include "clusrun/action/sequence.h"
#include "common/alloc.h"

#include <stdlib.h>
#include <string.h>

enum {
    DEFAULT_TIMEOUT_MS = 10 * 60 * 1000,
    BOOT_ID_TIMEOUT_MS = 30000
};

/* One task's part. */
struct wait_task {
    const struct wait_options *options;
    const struct place *place;
    struct sequence *sequence;
    struct sequence_state *state;
    const struct action *unstarted; /* the inner action, until it starts */

    struct action inner;
    struct durable_options durable; /* its plan, if it is durable */
    struct action read_boot_id;
    struct action verify;
    struct retry retry; /* the plan of both, one at a time */

    char *boot_id_command;
    char *old_boot_id;  /* NULL unless the node is to reboot */
    char *last_boot_id; /* what the latest try has read, or NULL */
    bool is_waiting;    /* the command has run, and the wait has not been given up */
};

static uint64_t timeout_of(const struct wait_task *task)
{
    return task->options->timeout ? task->options->timeout : DEFAULT_TIMEOUT_MS;
}

static void on_permitted(void *sequence)
{
    sequence_next(sequence, &(struct result){.state = STATE_OK}, false);
}

static void ask_to_send(void *self)
{
    const struct wait_task *task = self;
    task->place->control->ask_to_send(task->place->controlled, on_permitted, task->sequence);
}

/* The first id that is read is kept, to compare with. A later one must show a restart. */
static bool accept_boot_id(void *self, const char *output)
{
    struct wait_task *task = self;
    char *boot_id = boot_id_find(output);
    error_set(&task->retry.obstacle,
              boot_id ? "the boot id has not changed" : "the node's answer has no boot id");
    if (!boot_id)
        return false;
    if (!task->old_boot_id) {
        task->old_boot_id = boot_id;
        return true;
    }
    bool is_new = boot_id_shows_restart(task->old_boot_id, task->last_boot_id, boot_id);
    free(task->last_boot_id);
    task->last_boot_id = boot_id;
    return is_new;
}

static bool after_old_boot_id(void *self, const struct result *result)
{
    struct wait_task *task = self;
    if (result->state == STATE_OK)
        return true;
    error_wrap(&task->retry.obstacle, "the command was not sent, as the boot id could not be read");
    task->state->result =
        (struct result){.state = task->retry.must_log_in ? STATE_UNREACHABLE : STATE_FAILED,
                        .error = task->retry.obstacle.text};
    return false;
}

static void begin_wait(struct wait_task *task, const struct result *command, bool link_broken)
{
    const char *note = command->state == STATE_OK
                           ? command->note
                           : "the command was cut off before it gave an exit status";
    task->state->result = (struct result){.state = command->state,
                                          .has_exit = command->has_exit,
                                          .exit = command->exit,
                                          .output_open = command->output_open,
                                          .note = strlist_keep(&task->state->texts, note)};
    task->is_waiting = true;

    /* A node that is going down may leave its connections hanging rather than close them. */
    bool reboots = task->old_boot_id != NULL;
    task->retry = (struct retry){.deadline = uv_now(task->place->loop) + timeout_of(task),
                                 .delay = reboots ? RETRY_FIRST_PAUSE_MS : 0,
                                 .must_log_in = link_broken || reboots || !task->place->link,
                                 .logs_in_each_time = reboots,
                                 .accept = reboots ? accept_boot_id : NULL,
                                 .context = task,
                                 .was_sent = !task->place->earlier};
    error_set(&task->retry.obstacle, "%s", task->retry.must_log_in ? "no connection" : "");
}

/* A command with no exit status on record was cut off by the reboot that it asked for. */
static bool resume_wait(void *self, const struct result *permission)
{
    struct wait_task *task = self;
    struct result command = *task->place->earlier;
    (void)permission;
    command.state = command.boot_id && !command.has_exit ? STATE_LOST : STATE_OK;
    command.note = "only the wait went on: the command had run in an earlier try";
    task->old_boot_id = alloc_text(command.boot_id);
    begin_wait(task, &command, true);
    return true;
}

static bool before_inner(void *self, bool is_due)
{
    struct wait_task *task = self;
    if (is_due)
        task->unstarted = NULL;
    if (task->inner.type == &durable_action && task->old_boot_id) {
        task->durable.boot_id = task->old_boot_id;
        task->durable.reconnect_for = timeout_of(task);
        task->inner.plan = &task->durable;
    }
    return is_due;
}

static bool was_cut_off(const struct result *result)
{
    const char *signal = result->state == STATE_SIGNALED ? result->signal : "";
    return result->state == STATE_LOST || strcmp(signal, "TERM") == 0 ||
           strcmp(signal, "HUP") == 0 || strcmp(signal, "KILL") == 0;
}

/* A reboot may well cut off the command that asked for it. */
static bool after_inner(void *self, const struct result *result)
{
    struct wait_task *task = self;
    bool waits = task->old_boot_id ? result->state == STATE_OK || was_cut_off(result)
                                   : result->state == STATE_OK && task->options->verify;
    if (!waits) {
        task->state->result = result_copy(result, &task->state->texts);
        return false;
    }
    begin_wait(task, result, task->state->link_broken);
    struct result so_far = task->state->result;
    so_far.is_waiting = true;
    so_far.boot_id = task->old_boot_id;
    task->place->control->record_wait(task->place->controlled, &so_far);
    if (task->place->targets->durability.wait != DURABLE_FOLLOW && !task->state->stop_cause)
        task->state->stop_cause = "left to `resume`";
    return true;
}

static void give_up(struct wait_task *task)
{
    struct result *result = &task->state->result;
    const char *stop_cause = task->state->stop_cause;
    bool awaits_boot = task->retry.accept != NULL;
    struct error why;
    if (stop_cause)
        error_set(&why, "%s while waiting for %s", stop_cause,
                  awaits_boot ? "the reboot" : "--verify to pass");
    else
        error_set(&why, "%s within %gs: %s",
                  awaits_boot ? "not back with a new boot id" : "--verify did not pass",
                  (double)timeout_of(task) / 1000, task->retry.obstacle.text);
    result->error = strlist_keep(&task->state->texts, why.text);

    /* A command that was cut off, on a node that never showed a reboot, has no known end. */
    if (result->state != STATE_LOST)
        result->state = stop_cause ? STATE_CANCELLED : STATE_FAILED;

    /* Where the node never had its full time, or was never asked, `resume` may wait again. */
    result->is_waiting = stop_cause || !task->retry.was_sent;
    result->boot_id = result->is_waiting ? task->old_boot_id : NULL;
    task->is_waiting = false;
}

/* A stop that comes between two actions ends the wait too. */
static bool before_wait(void *self, bool is_due)
{
    struct wait_task *task = self;
    if (!is_due && task->is_waiting)
        give_up(task);
    return is_due;
}

static bool after_reboot(void *self, const struct result *result)
{
    struct wait_task *task = self;
    if (result->state != STATE_OK) {
        give_up(task);
        return false;
    }
    task->state->result.state = STATE_OK;
    task->retry = (struct retry){
        .deadline = task->retry.deadline, .must_log_in = task->retry.must_log_in, .was_sent = true};
    error_set(&task->retry.obstacle, "it has not run yet");
    return true;
}

static bool after_verify(void *self, const struct result *result)
{
    struct wait_task *task = self;
    if (task->retry.may_be_running)
        task->state->result.note =
            "a --verify command may still be running: its stop was not confirmed";
    if (result->state != STATE_OK)
        give_up(task);
    return result->state == STATE_OK;
}

static void free_task(void *self)
{
    struct wait_task *task = self;
    action_skip(task->unstarted);
    free(task->boot_id_command);
    free(task->old_boot_id);
    free(task->last_boot_id);
    free(task);
}

static void *start(const struct action *action, const struct place *place,
                   const struct action_events *events, void *owner)
{
    static const struct sequence_rule read_old = {.after = after_old_boot_id};
    static const struct sequence_rule ask = {.despite_lost_link = true, .start = ask_to_send};
    static const struct sequence_rule ask_again = {.start = ask_to_send, .after = resume_wait};
    static const struct sequence_rule inner = {
        .despite_lost_link = true, .before = before_inner, .after = after_inner};
    static const struct sequence_rule reboot = {
        .despite_lost_link = true, .before = before_wait, .after = after_reboot};
    static const struct sequence_rule verify = {
        .despite_lost_link = true, .before = before_wait, .after = after_verify};

    const struct wait_options *options = action->plan;
    const struct result *earlier = place->earlier ? place->earlier : place->uncollected;
    struct wait_task *task = alloc_zeroed(1, sizeof *task);
    struct sequence *sequence = sequence_new(place, events, owner, task, free_task);
    char *command = boot_id_command();
    *task = (struct wait_task){
        .boot_id_command = command,
        .options = options,
        .place = place,
        .sequence = sequence,
        .state = sequence_state(sequence),
        .unstarted = action->inner,
        .read_boot_id = {.type = &retry_action,
                         .plan = &task->retry,
                         .command = {.text = command,
                                     .timeout = BOOT_ID_TIMEOUT_MS,
                                     .ok_codes = {true}}},
        .verify = {.type = &retry_action,
                   .plan = &task->retry,
                   .command = wait_verify_command(&action->command, options->verify)},
        .retry = {.accept = accept_boot_id, .context = task}};
    if (action->inner->type == &local_action)
        task->verify.command.workdir = NULL; /* it is a folder of this machine, not of the node */

    task->inner = *action->inner;
    if (place->uncollected)
        task->old_boot_id = alloc_text(place->uncollected->boot_id);
    else if (!place->earlier && options->reboot)
        sequence_add(sequence, &read_old, &task->read_boot_id);
    sequence_add(sequence, place->earlier ? &ask_again : &ask, NULL);
    if (!place->earlier)
        sequence_add(sequence, &inner, &task->inner);
    if (earlier ? earlier->boot_id != NULL : options->reboot)
        sequence_add(sequence, &reboot, &task->read_boot_id);
    if (options->verify)
        sequence_add(sequence, &verify, &task->verify);
    return sequence_start(sequence);
}

const struct action_type wait_action = {.start = start,
                                        .nudge = sequence_nudge,
                                        .stop = sequence_stop,
                                        .close = sequence_close,
                                        .free_plan = free,
                                        .controls_task = true};

struct action wait_around(struct action inner, struct wait_options options)
{
    struct wait_options *plan = alloc_zeroed(1, sizeof *plan);
    *plan = options;
    return action_around(&wait_action, plan, inner);
}

struct command wait_verify_command(const struct command *main_command, const char *text)
{
    return (struct command){.text = text,
                            .environment = main_command->environment,
                            .workdir = main_command->workdir,
                            .timeout = main_command->timeout,
                            .ok_codes = {true},
                            .sudo = main_command->sudo,
                            .sudo_user = main_command->sudo_user,
                            .pty = main_command->pty,
                            .raw = main_command->raw};
}
