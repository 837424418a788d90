#include "clusrun/engine/job_routine.h"

#include "common/alloc.h"
#include "common/errand.h"

#include <stdlib.h>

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
    bool *has_passed; /* by step */

    bool has_run;
    bool staging_failed;
    bool is_stopped;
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

/* A job whose files did not travel is not ok, though its own status stays on record. */
static void add_failure(struct job_run *run, enum state state, const char *label, const char *cause)
{
    struct error all;
    const char *earlier = run->result.error;
    error_set(&all, "%s%s%s: %s", earlier ? earlier : "", earlier ? "; " : "", label, cause);
    run->result.error = keep(run, all.text);
    run->staging_failed = true;
    if (!run->has_run || run->result.state == STATE_OK)
        run->result.state = state;
}

static bool is_due(const struct job_run *run, const struct step *step)
{
    if (run->is_stopped || run->link_broken || run->result.still_running ||
        run->result.state == STATE_LOST)
        return false;
    if (step->kind == STEP_RETREAT)
        return run->staging_failed;
    return step->kind == STEP_STAGE_OUT ? run->has_run : !run->staging_failed;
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
    }
}

static void on_delivered(void *self, void *data)
{
    struct job_run *run = self;
    (void)data;
    if (*run->undelivered.text)
        add_failure(run, STATE_FAILED, "staging out", run->undelivered.text);
    run->events->ended(run->owner, &run->result, run->link_broken);
}

static void keep_run(void *data)
{
    (void)data;
}

static bool on_output(void *self, enum stream stream, const char *data, size_t size)
{
    struct job_run *run = self;
    return run->events->output(run->owner, stream, data, size);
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
    if (run->step->kind == STEP_JOB) {
        run->has_run = true;
        run->result = *result;
        run->result.signal = keep(run, result->signal);
        run->result.error = keep(run, result->error);
        run->result.note = keep(run, result->note);
    } else if (result->state != STATE_OK && run->step->kind != STEP_RETREAT) {
        add_failure(run, result->state == STATE_CANCELLED ? STATE_CANCELLED : STATE_FAILED,
                    run->step->label, result->error ? result->error : state_name(result->state));
    }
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
        run->step_job.command = (struct command){.text = step->command,
                                                 .workdir = job->command.workdir,
                                                 .ok_codes = {true},
                                                 .sudo = job->command.sudo};
    run->step_place = run->place;
    run->step_place.job = &run->step_job;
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
    free(run->has_passed);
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
        free(step->command);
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
