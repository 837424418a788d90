/* A copy and then the command of --on-change, if this try or an earlier one has left that due. */
#include "clusrun/verbs/put/put.h"

#include "clusrun/action/execution.h"
#include "clusrun/action/sequence.h"
#include "clusrun/action/wait.h"
#include "common/alloc.h"

#include <stdlib.h>

/* One task's part. */
struct on_change_task {
    struct sequence_state *state;
    struct node_changes *changes;
    struct action copy;
    struct action command;
};

/* `result` gets the copy's note, and its cause follows `what`. */
static void end_with(struct on_change_task *task, struct result result, const char *what)
{
    struct buffer cause = {0};
    buffer_format(&cause, "%s: ", what);
    result_add_cause(&cause, &result);
    result.error = result.state == STATE_OK ? NULL : cause.data;
    result.note = task->state->result.note;
    /* The files are in place, so the task as a whole was sent. */
    if (result_was_never_sent(&result))
        result.state = result.was_called_off ? STATE_CANCELLED : STATE_FAILED;
    result.was_refused = result.was_called_off = false;
    task->state->result = result_copy(&result, &task->state->texts);
    buffer_free(&cause);
}

static bool before_command(void *self, bool is_due)
{
    struct on_change_task *task = self;
    const struct sequence_state *state = task->state;
    if (!task->changes->is_on_change_due)
        return false;
    if (!is_due && state->result.state == STATE_OK)
        end_with(task,
                 (struct result){.state = state->stop_cause ? state->stopped_as : STATE_FAILED,
                                 .error = state->stop_cause ? state->stop_cause
                                                            : "the connection was lost"},
                 "the files are in place, and --on-change has not run");
    return is_due;
}

static bool after_command(void *self, const struct result *result)
{
    struct on_change_task *task = self;
    task->changes->is_on_change_due = result->state != STATE_OK;
    end_with(task, *result, "--on-change");
    return result->state == STATE_OK;
}

static void *start(const struct action *action, const struct place *place,
                   const struct action_events *events, void *owner)
{
    static const struct sequence_rule copy = {.when = WHEN_OK};
    static const struct sequence_rule command = {.before = before_command, .after = after_command};
    const struct put_plan *plan = action->plan;
    struct on_change_task *task = alloc_zeroed(1, sizeof *task);
    struct sequence *sequence = sequence_new(place, events, owner, task, free);
    *task = (struct on_change_task){
        .state = sequence_state(sequence),
        .changes = place->changes,
        .copy = {.type = &put_action, .plan = action->plan, .command = action->command},
        .command = {.type = &command_action,
                    .command = wait_verify_command(&action->command, plan->settings.on_change)}};
    task->changes->is_on_change_due |= place->follows_doubt;
    sequence_add(sequence, &copy, &task->copy);
    sequence_add(sequence, &command, &task->command);
    return sequence_start(sequence);
}

static void on_never_started(const struct action *action)
{
    put_action.on_never_started(action);
}

const struct action_type put_on_change_action = {
    .start = start,
    .nudge = sequence_nudge,
    .stop = sequence_stop,
    .close = sequence_close,
    .on_never_started = on_never_started,
    .free_plan = put_plan_free,
    .descriptors = 1,
    .has_on_change = true,
};
