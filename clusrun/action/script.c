#include "clusrun/action/script.h"

#include "clusrun/action/pump.h"
#include "clusrun/action/script_file.h"
#include "clusrun/action/sequence.h"
#include "common/alloc.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* One task's part. */
struct script_task {
    const struct script *script;
    const struct place *place;
    struct sequence_state *state;
    struct action store;
    struct action run;
    struct action removal;
    char *text; /* of the command; NULL until the script is stored */

    struct dialogue *keeper; /* the session that stores the script, and stays to remove it */
    struct pump *pump;
    bool keeper_ended;
    bool was_removed;

    /* Of `store` or `removal` while one of them waits for the keeper; else NULL. */
    const struct action_events *events;
    void *owner;
};

struct script_reader {
    const struct script *script;
    size_t offset;
};

static bool read_script(void *self, size_t size, struct buffer *out, struct error *err)
{
    struct script_reader *reader = self;
    ssize_t got = pread(script_descriptor(reader->script), buffer_reserve(out, size), size,
                        (off_t)reader->offset);
    if (got < 0)
        return error_system(err, errno, "cannot read the script's copy");
    buffer_commit(out, (size_t)got);
    reader->offset += (size_t)got;
    return true;
}

static void on_begun(void *self)
{
    struct script_task *task = self;
    dialogue_say(task->keeper, script_upload(task->script));
}

static void on_drained(void *self)
{
    struct script_task *task = self;
    pump_drained(task->pump);
}

static void on_line(void *self, const char *line)
{
    static const struct pump_source source = {read_script, free};
    struct script_task *task = self;
    if (!task->pump && strcmp(line, "ready") == 0) {
        struct script_reader *reader = alloc_zeroed(1, sizeof *reader);
        reader->script = task->script;
        task->pump = pump_start(task->place, task->keeper, &source, reader, NULL, NULL);
    } else if (task->pump && !task->text && strncmp(line, "at /", strlen("at /")) == 0) {
        dialogue_lift_limit(task->keeper);
        task->run.command.text = task->text =
            script_command(task->script, line + strlen("at "), task->place->task);
        task->events->ended(task->owner, &(struct result){.state = STATE_OK}, false);
    }
}

static void on_keeper_ended(void *self, const struct result *result, bool link_broken)
{
    struct script_task *task = self;
    task->keeper_ended = true;
    task->was_removed = result->state == STATE_OK;
    task->state->link_broken |= link_broken;

    /* Only `store` ends with this. The script never started, so no status and no doubt is about it.
     */
    struct result failure = {.state = result->state,
                             .error = result->error ? result->error
                                                    : "the script could not be stored on the node"};
    if (failure.state == STATE_LOST)
        failure.state = STATE_UNREACHABLE;
    else if (failure.state == STATE_OK || failure.state == STATE_SIGNALED)
        failure.state = STATE_FAILED;
    if (task->events)
        task->events->ended(task->owner, &failure, link_broken);
}

/* Starts `store`, and later `removal`. */
static void *ask_keeper(const struct action *action, const struct place *place,
                        const struct action_events *events, void *owner)
{
    static const struct dialogue_events keeper_events = {
        .begun = on_begun, .drained = on_drained, .line = on_line, .ended = on_keeper_ended};
    struct script_task *task = action->plan;
    task->events = events;
    task->owner = owner;
    if (action == &task->store) {
        task->keeper = dialogue_start(place, &task->run.command, &keeper_events, task);
    } else {
        dialogue_say(task->keeper, alloc_text("rm -rf \"$scratch\" || exit 1; scratch=; finish"));
        dialogue_stop(task->keeper, STATE_TIMEOUT, "no answer");
    }
    return task;
}

static void stop_keeper(void *self, enum state state, const char *cause)
{
    const struct script_task *task = self;
    dialogue_stop(task->keeper, state, cause);
}

static void leave_keeper(void *self)
{
    struct script_task *task = self;
    task->events = NULL;
}

static bool after_removal(void *self, const struct result *ignored)
{
    const struct script_task *task = self;
    struct result *result = &task->state->result;
    bool is_in_doubt = result->state == STATE_LOST || result->still_running;
    (void)ignored;
    if (!task->was_removed && !result->note && !is_in_doubt &&
        !task->place->targets->access.reboots)
        result->note = "the removal of the script from the node was not confirmed";
    return true;
}

/* A node that does not answer is not waited for twice: its keeper removes the script when closed.
 */
static bool before_removal(void *self, bool is_due)
{
    const struct script_task *task = self;
    const struct sequence_state *state = task->state;
    is_due = is_due && !task->keeper_ended && !state->link_broken && !state->result.still_running;
    if (!is_due && task->text)
        (void)after_removal(self, NULL);
    return is_due;
}

static void free_task(void *self)
{
    struct script_task *task = self;
    pump_free(task->pump);
    dialogue_close(task->keeper);
    free(task->text);
    free(task);
}

static void *start(const struct action *action, const struct place *place,
                   const struct action_events *events, void *owner)
{
    static const struct action_type keeping = {
        .start = ask_keeper, .stop = stop_keeper, .close = leave_keeper};
    static const struct sequence_rule if_ok = {.when = WHEN_OK};
    static const struct sequence_rule removal = {.when = WHEN_ALWAYS,
                                                 .despite_stop = true,
                                                 .despite_lost_link = true,
                                                 .before = before_removal,
                                                 .after = after_removal};

    struct script_task *task = alloc_zeroed(1, sizeof *task);
    struct sequence *sequence = sequence_new(place, events, owner, task, free_task);
    *task = (struct script_task){.script = action->plan,
                                 .place = place,
                                 .state = sequence_state(sequence),
                                 .store = {.type = &keeping, .plan = task},
                                 .run = {.type = &command_action, .command = action->command},
                                 .removal = {.type = &keeping, .plan = task}};
    sequence_add(sequence, &if_ok, &task->store);
    sequence_add(sequence, &if_ok, &task->run);
    sequence_add(sequence, &removal, &task->removal);
    return sequence_start(sequence);
}

static void free_plan(void *plan)
{
    script_free(plan);
}

const struct action_type script_action = {
    .start = start,
    .nudge = sequence_nudge,
    .stop = sequence_stop,
    .close = sequence_close,
    .free_plan = free_plan,
    .descriptors = 4, /* for the second session, where sessions are pipes */
    .extra_sessions = 1,
};
