#include "clusrun/engine/job_routine.h"

#include "clusrun/engine/get_routine.h"
#include "clusrun/plan/mark.h"
#include "common/alloc.h"
#include "common/errand.h"

#include <stdlib.h>
#include <string.h>

struct job_run {
    struct place place;
    struct input *input;
    const struct execution_events *events;
    void *owner;
    const struct job_plan *plan;

    size_t next;
    const struct step *step;
    struct job step_job; /* the job as the step's routine sees it */
    struct place step_place;
    void *work;
    bool *has_passed;   /* by step */
    const char **stale; /* by step: its file's fingerprint from before, until another is seen */

    struct buffer held_output; /* the job's, which may be the start of its end mark */
    bool has_end_mark;
    int marked_status;

    bool has_run;
    bool staging_failed;
    bool is_stopped;
    bool job_was_stopped;
    bool may_run_elsewhere;
    bool link_broken;
    struct result result;
    struct strlist texts; /* the result's */
    enum state stopped_as;
    const char *stop_cause;

    struct error undelivered; /* the errand's, until it is over */
};

static const char *keep(struct job_run *run, const char *text)
{
    if (!text)
        return NULL;
    strlist_add(&run->texts, text);
    return run->texts.items[run->texts.count - 1];
}

static void add_error(struct job_run *run, const char *label, const char *cause)
{
    struct error all;
    const char *earlier = run->result.error;
    error_set(&all, "%s%s%s: %s", earlier ? earlier : "", earlier ? "; " : "", label, cause);
    run->result.error = keep(run, all.text);
}

/* A job whose files did not travel is not ok, though its own status stays on record. */
static void add_failure(struct job_run *run, enum state state, const char *label, const char *cause)
{
    add_error(run, label, cause);
    run->staging_failed = true;
    if (!run->has_run || run->result.state == STATE_OK)
        run->result.state = state;
}

static bool is_due(const struct job_run *run, const struct step *step)
{
    if (step->kind == STEP_STOP)
        return run->job_was_stopped;
    if (run->is_stopped || run->link_broken || run->result.still_running ||
        run->result.state == STATE_LOST)
        return false;
    if (step->kind == STEP_RETREAT)
        return run->staging_failed;
    bool follows_job = step->kind == STEP_AFTER || step->kind == STEP_STAGE_OUT;
    return follows_job ? run->has_run : !run->staging_failed;
}

static void deliver(void *self)
{
    struct job_run *run = self;
    for (size_t i = 0; i < run->plan->count; i++) {
        const struct step *step = &run->plan->steps[i];
        struct error err;
        if (step->kind != STEP_STAGE_OUT || !run->has_passed[i] ||
            delivery_make(&step->delivery, &err))
            continue;
        if (*run->undelivered.text)
            error_wrap(&run->undelivered, "%s; also", err.text);
        else
            run->undelivered = err;
        if (get_output_error(err.code))
            run->undelivered.code = err.code;
    }
}

static void on_delivered(void *self, void *data)
{
    struct job_run *run = self;
    (void)data;
    if (*run->undelivered.text)
        add_failure(run, STATE_FAILED, "staging out", run->undelivered.text);
    if (get_output_error(run->undelivered.code))
        result_lose_output(&run->result, get_output_error(run->undelivered.code));
    run->result.still_running |= run->may_run_elsewhere;
    run->events->ended(run->owner, &run->result, run->link_broken);
}

static void keep_run(void *data)
{
    (void)data;
}

static bool pass_held_output(struct job_run *run, size_t size)
{
    if (!size)
        return true;
    bool has_room = run->events->output(run->owner, STREAM_OUT, run->held_output.data, size);
    buffer_consume(&run->held_output, size);
    return has_room;
}

static bool take_job_output(struct job_run *run, const char *data, size_t size)
{
    bool has_room = true;
    buffer_add(&run->held_output, data, size);
    for (;;) {
        struct mark mark = mark_find(&run->held_output, run->plan->token);
        bool is_end = mark.kind == MARK_STARTED;
        has_room &= pass_held_output(run, mark.before + (is_end ? 0 : mark.size));
        if (!is_end)
            return has_room;
        buffer_consume(&run->held_output, mark.size);
        run->has_end_mark = true;
        run->marked_status = (int)(mark.pid & UINT8_MAX);
    }
}

static void take_fingerprint(struct job_run *run, const char *data, size_t size)
{
    char *line = alloc_bytes(data, size);
    size_t index = strtoul(line, NULL, 10);
    if (index < run->plan->count && run->step->kind == STEP_BEFORE)
        run->stale[index] = keep(run, line);
    else if (index < run->plan->count && run->stale[index] && strcmp(run->stale[index], line) != 0)
        run->stale[index] = NULL;
    free(line);
}

static bool on_output(void *self, enum stream stream, const char *data, size_t size)
{
    struct job_run *run = self;
    enum step_kind kind = run->step->kind;
    if (stream == STREAM_OUT && kind == STEP_JOB)
        return take_job_output(run, data, size);
    if (stream != STREAM_OUT || (kind != STEP_BEFORE && kind != STEP_AFTER))
        return run->events->output(run->owner, stream, data, size);
    take_fingerprint(run, data, size);
    return true;
}

/* The status that the launcher printed counts, since a forced command can hide the session's. */
static void take_job_result(struct job_run *run, const struct result *result)
{
    (void)pass_held_output(run, run->held_output.size);
    run->has_run = true;
    run->job_was_stopped = result->state == STATE_TIMEOUT || result->state == STATE_CANCELLED;
    run->result = *result;
    run->result.signal = keep(run, result->signal);
    run->result.error = keep(run, result->error);
    run->result.note = keep(run, result->note);
    run->result.output_error = keep(run, result->output_error);
    if (run->has_end_mark && (result->state == STATE_OK || result->state == STATE_FAILED)) {
        run->result.exit = run->marked_status;
        run->result.state =
            run->place.job->command.ok_codes[run->marked_status] ? STATE_OK : STATE_FAILED;
    } else if (result->state == STATE_OK) {
        run->result.state = STATE_FAILED;
        run->result.has_exit = false;
        run->result.error = "the node's shell ended without confirming that the job ran";
    }
}

static void close_work(struct job_run *run)
{
    if (run->work)
        routine_of(&run->step_job)->close(run->work);
    run->work = NULL;
}

static void advance(struct job_run *run);

static void on_ended(void *self, const struct result *result, bool link_broken)
{
    struct job_run *run = self;
    run->link_broken |= link_broken;
    run->has_passed[run->step - run->plan->steps] = result->state == STATE_OK;
    const char *cause = result->error ? result->error : state_name(result->state);
    if (run->step->kind == STEP_JOB) {
        take_job_result(run, result);
    } else if (result->state != STATE_OK && run->step->kind == STEP_STOP) {
        add_error(run, run->step->label, cause);
        run->may_run_elsewhere = true;
    } else if (result->state != STATE_OK && run->step->kind != STEP_RETREAT) {
        add_failure(run, result->state == STATE_CANCELLED ? STATE_CANCELLED : STATE_FAILED,
                    run->step->label, cause);
    }
    if (run->step->kind == STEP_STAGE_OUT && result->output_error)
        result_lose_output(&run->result, keep(run, result->output_error));
    close_work(run);
    advance(run);
}

static void start_step(struct job_run *run, const struct step *step)
{
    static const struct execution_events events = {on_output, on_ended};
    const struct job *job = run->place.job;
    run->step = step;
    run->step_job = *job;
    run->step_job.routine = step->routine;
    run->step_job.plan = step->plan;
    run->step_job.meter = NULL;
    if (step->kind != STEP_JOB)
        run->step_job.command = (struct command){
            .workdir = job->command.workdir, .ok_codes = {true}, .sudo = job->command.sudo};
    run->step_place = run->place;
    run->step_place.job = &run->step_job;
    if (step->kind == STEP_STOP && (run->link_broken || run->result.still_running))
        run->step_place.link = NULL; /* a node that does not answer is not waited for twice */
    run->work =
        routine_of(&run->step_job)
            ->start(&run->step_place, step->kind == STEP_JOB ? run->input : NULL, &events, run);
}

static void name_leftovers(struct job_run *run)
{
    bool is_left = false;
    for (size_t i = 0; i < run->plan->count; i++) {
        enum step_kind kind = run->plan->steps[i].kind;
        is_left = run->has_passed[i] ? kind == STEP_STAGE_IN : is_left;
    }
    if (is_left && !run->has_run)
        add_failure(run, run->result.state, "left in the working directory",
                    "what had been staged in, as .staged-*");
}

/* The routine ends only after its errand, so that is never abandoned. */
static void advance(struct job_run *run)
{
    static const struct errand_type delivery = {deliver, on_delivered, keep_run};
    while (run->next < run->plan->count) {
        const struct step *step = &run->plan->steps[run->next++];
        if (is_due(run, step) && run->stale[step - run->plan->steps]) {
            add_failure(run, STATE_FAILED, step->label,
                        "the node's file is from before the job, which did not write it");
            continue;
        }
        if (is_due(run, step)) {
            start_step(run, step);
            return;
        }
        bool is_missed = step->kind == STEP_STAGE_OUT || step->kind == STEP_JOB;
        if (is_missed && !run->staging_failed)
            add_failure(run, run->is_stopped ? run->stopped_as : STATE_FAILED, step->label,
                        run->has_run      ? "not done; the file is still on the node"
                        : run->is_stopped ? run->stop_cause
                                          : "the connection broke");
    }
    name_leftovers(run);
    (void)errand_start(run->place.loop, &delivery, run, run);
}

static void *start(const struct place *place, struct input *input,
                   const struct execution_events *events, void *owner)
{
    struct job_run *run = alloc_zeroed(1, sizeof *run);
    *run = (struct job_run){.place = *place,
                            .input = input,
                            .events = events,
                            .owner = owner,
                            .plan = place->job->plan};
    run->has_passed = alloc_zeroed(run->plan->count, sizeof *run->has_passed);
    run->stale = alloc_zeroed(run->plan->count, sizeof *run->stale);
    advance(run);
    return run;
}

static void nudge(void *self)
{
    struct job_run *run = self;
    if (run->work)
        routine_of(&run->step_job)->nudge(run->work);
}

static void stop(void *self, enum state state, const char *cause)
{
    struct job_run *run = self;
    run->is_stopped = true;
    run->stopped_as = state;
    run->stop_cause = keep(run, cause);
    if (run->work)
        routine_of(&run->step_job)->stop(run->work, state, cause);
}

static void release(void *self)
{
    struct job_run *run = self;
    close_work(run);
    strlist_free(&run->texts);
    buffer_free(&run->held_output);
    free(run->has_passed);
    free(run->stale);
    free(run);
}

static void free_plan(void *self)
{
    struct job_plan *plan = self;
    for (size_t i = 0; i < plan->count; i++) {
        struct step *step = &plan->steps[i];
        if (step->plan)
            step->routine->free_plan(step->plan);
        delivery_release(&step->delivery);
        free(step->label);
    }
    free(plan->steps);
    free(plan);
}

const struct routine job_routine = {
    .start = start,
    .nudge = nudge,
    .stop = stop,
    .close = release,
    .free_plan = free_plan,
    .descriptors_per_task = 4,
};
