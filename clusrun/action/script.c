#include "clusrun/action/script.h"

#include "clusrun/action/dialogue.h"
#include "clusrun/action/script_run.h"
#include "clusrun/action/sequence.h"
#include "common/alloc.h"
#include "common/text.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* One task's part. */
struct script_task {
    struct script *script;
    const struct place *place;
    struct sequence *sequence;
    struct action run;
    struct script_run *early;                           /* until the sequence takes it over */
    void (*stored)(void *owner, const char *directory); /* for script_store */
    const struct action_events *events;
    void *owner;
    char *directory;
    char *text; /* of the command; NULL until the script is stored */

    struct dialogue *dialogue; /* stores the script, and stays to remove it */
    bool is_uploading;
    bool is_removing;
    bool dialogue_ended;
    bool was_removed;
};

static bool read_script(void *script, uint64_t offset, size_t size, struct buffer *out,
                        struct error *err)
{
    ssize_t got = pread(script_descriptor(script), buffer_reserve(out, size), size, (off_t)offset);
    if (got < 0)
        return error_system(err, errno, "cannot read the script's copy");
    buffer_commit(out, (size_t)got);
    return true;
}

static void on_line(void *self, const char *line)
{
    static const struct feed_source source = {.read = read_script};
    struct script_task *task = self;
    if (!task->is_uploading && strcmp(line, "ready") == 0) {
        task->is_uploading = true;
        /* No sooner, or two login shells would race through the start-up files. */
        if (!task->stored)
            task->early = script_run_new(task->place, task->script, &task->run.command);
        dialogue_stream(task->dialogue, &source, task->script);
    } else if (task->is_uploading && !task->text && text_starts_with(line, "at /")) {
        dialogue_lift_limit(task->dialogue);
        task->directory = alloc_text(line + strlen("at "));
        task->run.command.text = task->text =
            script_command(task->script, task->directory, task->place->task);
        if (task->stored)
            task->stored(task->owner, task->directory);
        else
            sequence_next(task->sequence, &(struct result){.state = STATE_OK}, false);
    }
}

static void on_dialogue_ended(void *self, const struct result *result, bool link_broken)
{
    struct script_task *task = self;
    task->dialogue_ended = true;
    task->was_removed = result->state == STATE_OK;
    sequence_state(task->sequence)->link_broken |= link_broken;
    if (task->is_removing) {
        sequence_next(task->sequence, result, link_broken);
    } else if (!task->text) {
        /* The script never started, so it gets neither the dialogue's status nor its signal. */
        struct result failure = {
            .state = result->state == STATE_SIGNALED ? STATE_FAILED
                                                     : state_before_command(result->state),
            .error = result->error ? result->error : "the script could not be stored on the node"};
        sequence_next(task->sequence, &failure, link_broken);
    }
}

static void start_storing(void *self)
{
    static const struct dialogue_type type = {.line = on_line};
    static const struct action_events events = {.ended = on_dialogue_ended};
    struct script_task *task = self;
    task->dialogue = dialogue_start(task->place, &task->run.command, &type, task, &events, task);
    dialogue_say_before_input(task->dialogue, script_upload(task->script));
}

static void drop_early_run(struct script_task *task)
{
    script_run_free(task->early);
    task->early = NULL;
}

static void stop_storing(void *self, enum state state, const char *cause)
{
    struct script_task *task = self;
    drop_early_run(task);
    dialogue_stop(task->dialogue, state, cause);
}

static bool before_run(void *self, bool is_due)
{
    struct script_task *task = self;
    struct buffer login = {0};
    if (is_due && task->early && script_run_prepare(task->early, task->directory, &login)) {
        task->run = (struct action){.type = &script_run_action, .plan = task->early};
        task->early = NULL;
    }
    drop_early_run(task);
    if (login.size)
        (void)task->events->output(task->owner, STREAM_ERR, login.data, login.size);
    buffer_free(&login);
    return is_due;
}

/* The stop limits the wait for the node's answer. */
static void start_removal(void *self)
{
    struct script_task *task = self;
    task->is_removing = true;
    dialogue_say(task->dialogue, alloc_text("rm -rf \"$scratch\" || exit 1; scratch=; finish"));
    dialogue_stop(task->dialogue, STATE_TIMEOUT, "no answer");
}

static bool after_removal(void *self, const struct result *ignored)
{
    const struct script_task *task = self;
    struct result *result = &sequence_state(task->sequence)->result;
    (void)ignored;
    if (!task->was_removed && !result->note && !result_is_in_doubt(result) &&
        !task->place->targets->access.reboots)
        result->note = "the removal of the script from the node was not confirmed";
    return true;
}

/* A node that does not answer is not waited for twice. It removes the script at the close. */
static bool before_removal(void *self, bool is_due)
{
    const struct script_task *task = self;
    const struct sequence_state *state = sequence_state(task->sequence);
    is_due = is_due && !task->dialogue_ended && !state->link_broken && !state->result.still_running;
    if (!is_due && task->text)
        (void)after_removal(self, NULL);
    return is_due;
}

static void free_task(void *self)
{
    struct script_task *task = self;
    drop_early_run(task);
    dialogue_close(task->dialogue);
    free(task->directory);
    free(task->text);
    free(task);
}

struct activity script_store(const struct action *action, const struct place *place,
                             void (*stored)(void *owner, const char *directory),
                             const struct action_events *events, void *owner)
{
    static const struct sequence_rule store = {.start = start_storing, .stop = stop_storing};
    static const struct sequence_rule run = {.when = WHEN_OK, .before = before_run};
    static const struct sequence_rule removal = {.when = WHEN_ALWAYS,
                                                 .despite_stop = true,
                                                 .despite_lost_link = true,
                                                 .before = before_removal,
                                                 .after = after_removal,
                                                 .start = start_removal};

    struct script_task *task = alloc_zeroed(1, sizeof *task);
    *task = (struct script_task){.script = action->plan,
                                 .place = place,
                                 .stored = stored,
                                 .events = events,
                                 .owner = owner,
                                 .sequence = sequence_new(place, events, owner, task, free_task),
                                 .run = {.type = &command_action, .command = action->command}};
    task->run.command.mentions = script_mentions(task->script);
    sequence_add(task->sequence, &store, NULL);
    sequence_add(task->sequence, &run, &task->run);
    sequence_add(task->sequence, &removal, NULL);
    return (struct activity){&script_action, sequence_start(task->sequence)};
}

static void *start(const struct action *action, const struct place *place,
                   const struct action_events *events, void *owner)
{
    return script_store(action, place, NULL, events, owner).self;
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
