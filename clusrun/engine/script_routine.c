#include "clusrun/engine/script_routine.h"

#include "clusrun/engine/pump.h"
#include "clusrun/plan/script.h"
#include "common/alloc.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct script_run {
    struct place place;
    struct input *input;
    const struct execution_events *events;
    void *owner;

    struct dialogue *keeper;
    struct pump *pump;
    bool keeper_ended;
    bool was_removed;

    char *text;
    struct command command;
    struct execution *execution;
    bool has_result;
    struct result result;
    bool link_broken;
};

struct reader {
    const struct script *script;
    size_t offset;
};

static bool read_script(void *self, size_t size, struct buffer *out, struct error *err)
{
    struct reader *reader = self;
    ssize_t got = pread(script_descriptor(reader->script), buffer_reserve(out, size), size,
                        (off_t)reader->offset);
    if (got < 0)
        return error_system(err, errno, "cannot read the script's copy");
    buffer_commit(out, (size_t)got);
    reader->offset += (size_t)got;
    return true;
}

static void report(struct script_run *run)
{
    bool is_in_doubt = run->result.state == STATE_LOST || run->result.still_running;
    if (!run->was_removed && !run->result.note && !is_in_doubt && !run->place.job->rollout.reboot)
        run->result.note = "the removal of the script from the node was not confirmed";
    run->events->ended(run->owner, &run->result, run->link_broken);
}

static bool on_output(void *self, enum stream stream, const char *data, size_t size)
{
    struct script_run *run = self;
    return run->events->output(run->owner, stream, data, size);
}

static void on_ended(void *self, const struct result *result, bool link_broken)
{
    struct script_run *run = self;
    run->result = *result;
    run->link_broken |= link_broken;
    /* A node that does not answer is not waited for twice. The close tells its keeper. */
    if (run->keeper_ended || link_broken || result->still_running) {
        report(run);
        return;
    }
    run->has_result = true;
    dialogue_say(run->keeper, alloc_text("rm -rf \"$scratch\" || exit 1; scratch=; finish"));
    dialogue_stop(run->keeper, STATE_TIMEOUT, "no answer");
}

static void on_keeper_ended(void *self, const struct result *result, bool link_broken)
{
    struct script_run *run = self;
    run->keeper_ended = true;
    run->was_removed = result->state == STATE_OK;
    run->link_broken |= link_broken;
    if (run->has_result) {
        report(run);
    } else if (!run->execution) {
        /* The script never started, so neither a status nor a doubt is about it. */
        struct result failure = {.state = result->state, .error = result->error};
        if (failure.state == STATE_LOST)
            failure.state = STATE_UNREACHABLE;
        else if (failure.state == STATE_OK || failure.state == STATE_SIGNALED)
            failure.state = STATE_FAILED;
        if (!failure.error)
            failure.error = "the script could not be stored on the node";
        run->events->ended(run->owner, &failure, link_broken);
    }
}

static void on_begun(void *self)
{
    struct script_run *run = self;
    dialogue_say(run->keeper, script_upload(run->place.job->plan));
}

static void on_drained(void *self)
{
    struct script_run *run = self;
    pump_drained(run->pump);
}

static void on_line(void *self, const char *line)
{
    static const struct pump_source source = {read_script, free};
    static const struct execution_events events = {on_output, on_ended};
    struct script_run *run = self;
    const struct job *job = run->place.job;
    if (!run->pump && strcmp(line, "ready") == 0) {
        struct reader *reader = alloc_zeroed(1, sizeof *reader);
        reader->script = job->plan;
        run->pump = pump_start(&run->place, run->keeper, &source, reader, NULL, NULL);
    } else if (run->pump && !run->execution && strncmp(line, "at /", strlen("at /")) == 0) {
        dialogue_lift_limit(run->keeper);
        run->command = job->command;
        run->command.text = run->text =
            script_command(job->plan, line + strlen("at "), run->place.task);
        run->execution = execution_start(&run->place, &run->command, run->input, &events, run);
    }
}

static void *start(const struct place *place, struct input *input,
                   const struct execution_events *events, void *owner)
{
    static const struct dialogue_events keeper_events = {
        .begun = on_begun, .drained = on_drained, .line = on_line, .ended = on_keeper_ended};
    struct script_run *run = alloc_zeroed(1, sizeof *run);
    *run = (struct script_run){.place = *place, .input = input, .events = events, .owner = owner};
    run->keeper = dialogue_start(place, &keeper_events, run);
    return run;
}

static void nudge(void *self)
{
    struct script_run *run = self;
    if (run->execution)
        execution_nudge(run->execution);
}

static void stop(void *self, enum state state, const char *cause)
{
    struct script_run *run = self;
    if (run->execution)
        execution_stop(run->execution, state, cause);
    else
        dialogue_stop(run->keeper, state, cause);
}

static void release(void *self)
{
    struct script_run *run = self;
    execution_close(run->execution);
    pump_free(run->pump);
    dialogue_close(run->keeper);
    free(run->text);
    free(run);
}

static void free_plan(void *plan)
{
    script_free(plan);
}

const struct routine script_routine = {
    .start = start,
    .nudge = nudge,
    .stop = stop,
    .close = release,
    .free_plan = free_plan,
    .descriptors_per_task = 4, /* a second session, where sessions are pipes */
};
