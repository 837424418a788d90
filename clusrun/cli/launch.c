#include "clusrun/cli/launch.h"

#include "clusrun/cli/dry_run.h"
#include "clusrun/cli/job_options.h"
#include "clusrun/cli/last_run.h"
#include "clusrun/cli/preview.h"
#include "clusrun/cli/question.h"
#include "clusrun/cli/repeat.h"
#include "clusrun/cli/settings.h"
#include "clusrun/cli/unread_stdin.h"
#include "clusrun/engine/engine.h"
#include "clusrun/engine/routine.h"
#include "clusrun/model/meter.h"
#include "clusrun/record/location.h"
#include "clusrun/record/record.h"
#include "clusrun/record/run_id.h"
#include "clusrun/sink/steps.h"
#include "common/alloc.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct launch {
    const struct invocation *call;
    const struct run *resumed;
    struct job job;
    char *directory; /* the output directory as a path here, or NULL */
    struct vault *vault;
    struct engine *engine;
    struct setting *settings;
    char *run_id; /* of the latest launch_command */
    bool has_password;
    struct run_end end;
    size_t counts[STATE_COUNT];                         /* of the latest run */
    int (*drive)(struct launch *launch, void *context); /* or NULL */
    void *context;
};

static bool find_directory(struct launch *launch, struct error *err)
{
    if (launch->resumed) {
        launch->directory = alloc_text(run_directory(launch->resumed));
        return true;
    }
    if (launch->job.outputdir)
        launch->directory = location_resolve(launch->job.outputdir, launch->job.run_id, err);
    return !launch->job.outputdir || launch->directory;
}

static bool make_plan(struct launch *launch, struct error *err)
{
    struct job *job = &launch->job;
    const struct verb *verb = job->verb ? verb_find(job->verb) : &run_verb;
    if (job->verb && !(verb && verb->plan))
        return error_set(err, "this clusrun cannot go on with a run of '%s'", job->verb);
    const char *cwd = launch->resumed ? run_origin(launch->resumed)->cwd : NULL;
    return !verb->plan || verb->plan(launch->call->options, cwd, job, err);
}

static bool read_sweep(struct launch *launch, struct error *err)
{
    const struct options *options = launch->call->options;
    struct job *job = &launch->job;
    if (!options_has(options, OPTION_SWEEP))
        return true;
    job->sweep.per_node = (size_t)options_number(options, OPTION_PER_NODE, 0);
    job->rollout.fanout = (size_t)options_number(options, OPTION_FANOUT, job->node_count);
    return launch->resumed || sweep_parse(options_text(options, OPTION_SWEEP), &job->sweep, err) ||
           error_wrap(err, "--sweep");
}

static bool check_format(const struct job *job, struct error *err)
{
    if (job->every && job->view.format && strcmp(job->view.format, "html") == 0)
        return error_set(err, "--format html is one page, so it cannot show --every; give "
                              "--outputdir, and use 'clusrun report --format html' at any time");
    return format_check(job->view.format, err);
}

/* Everything that can be found wrong without asking, writing or connecting. */
static bool prepare(struct launch *launch, struct error *err)
{
    const char *password_file = options_text(launch->call->options, OPTION_PASSWORD_FILE);
    if (launch->call->password)
        vault_set_password(launch->vault, launch->call->password);
    if (password_file && !vault_read_password(launch->vault, password_file, err))
        return false;
    if (!check_format(&launch->job, err) || !read_sweep(launch, err) ||
        !find_directory(launch, err) || !make_plan(launch, err))
        return false;
    launch->engine = engine_new(&launch->job, launch->vault, err);
    return launch->engine != NULL;
}

static bool confirm(const struct launch *launch, struct error *err)
{
    size_t count = preview_node_count(&launch->job);
    struct buffer question = {0};
    preview_job(&question, &launch->job, launch->directory);
    buffer_format(&question, "Run this on %zu node%s?", count, count == 1 ? "" : "s");
    enum answer answer = question_ask(buffer_text(&question));
    buffer_free(&question);
    if (answer == ANSWER_NO_TERMINAL)
        return error_set(err, "--confirm needs a terminal to ask on; nothing was run");
    return answer == ANSWER_YES || error_set(err, "not confirmed; nothing was run");
}

static bool ask_user(struct launch *launch, struct error *err)
{
    const struct options *options = launch->call->options;
    if (options_has(options, OPTION_CONFIRM) && !confirm(launch, err))
        return false;
    if (!options_has(options, OPTION_ASK_PASS) || launch->has_password)
        return true;
    launch->has_password = vault_ask_password(launch->vault, err);
    return launch->has_password;
}

static int run_into_record(struct launch *launch, struct record *record, struct sink format)
{
    const struct job *job = &launch->job;
    struct sink summary = summary_open(job, STANDARD_CONSOLE, record_directory(record));
    struct sink progress = progress_open(job);
    const struct sink sinks[] = {record_sink(record), format, progress, summary};
    struct tally *fresh = launch->resumed ? NULL : tally_new(job->nodes, job->node_count);
    struct tally *tally = fresh ? fresh : run_tally(launch->resumed);

    struct run_end end = engine_run(launch->engine, sinks, COUNT_OF(sinks), tally);
    launch->end = end;
    for (enum state state = 0; state < STATE_COUNT; state++)
        launch->counts[state] = tally_count(tally, state);
    int status = status_from_options(launch->call->options, tally);
    if (end.store_failed || tally_lacks_output(tally))
        status = STATUS_NOT_STORED;
    if (end.signal)
        status = STATUS_SIGNAL_BASE + end.signal;
    sink_free(progress);
    sink_free(summary);
    tally_free(fresh);
    return status;
}

static int real_run(struct launch *launch, struct error *err)
{
    struct sink format = {0};
    if (!ask_user(launch, err) ||
        !format_open_for_steps(&launch->job, STANDARD_CONSOLE, &format, err))
        return STATUS_BAD_INPUT;

    struct record *record = NULL;
    enum record_status opened = launch->resumed
                                    ? record_resume(launch->resumed, &launch->job, &record, err)
                                    : record_open(&launch->job, &record, err);
    int status = (int)opened;
    if (opened == RECORD_OK) {
        *err = (struct error){0}; /* a step that succeeded may have tried something in vain */
        status = launch->job.every
                     ? repeat_run(launch->call->options, &launch->job, launch->engine, record)
                     : run_into_record(launch, record, format);
    }
    record_free(record);
    sink_free(format);
    return status;
}

/* What may change from one command to the next. */
static void take_command(struct launch *launch, const char *text)
{
    const struct options *options = launch->call->options;
    struct job *job = &launch->job;
    free(launch->settings);
    job->settings = launch->settings = settings_from_options(options, &job->setting_count);
    job->command = command_from_options(options, text);
    job->view = view_from_options(options);
}

int launch_command(struct launch *launch, const char *text, struct run_end *end, struct error *err)
{
    free(launch->run_id);
    free(launch->directory);
    launch->directory = NULL;
    launch->job.run_id = launch->run_id = run_id_new();
    launch->end = (struct run_end){0};
    memset(launch->counts, 0, sizeof launch->counts);
    take_command(launch, text);
    int status = find_directory(launch, err) && engine_check(launch->engine, err)
                     ? real_run(launch, err)
                     : STATUS_BAD_INPUT;
    *end = launch->end;
    return status;
}

size_t launch_count(const struct launch *launch, enum state state)
{
    return launch->counts[state];
}

struct engine *launch_engine(const struct launch *launch)
{
    return launch->engine;
}

static int carry_out(struct launch *launch, struct error *err)
{
    if (!prepare(launch, err))
        return STATUS_BAD_INPUT;
    const struct options *options = launch->call->options;
    const struct verb *verb = launch->job.verb ? verb_find(launch->job.verb) : &run_verb;
    bool takes_stdin = !launch->drive && option_spec(OPTION_STDIN)->verbs & verb->bit;
    if (takes_stdin && !unread_stdin_check(options, err))
        return STATUS_BAD_INPUT;
    if (options_has(options, OPTION_DRY_RUN))
        return dry_run_show(options, &launch->job, launch->engine, launch->directory, err)
                   ? STATUS_OK
                   : STATUS_BAD_INPUT;
    *err = (struct error){0};
    return launch->drive ? launch->drive(launch, launch->context) : real_run(launch, err);
}

static int launch_job(struct launch launch, struct error *err)
{
    const struct options *options = launch.call->options;
    struct job *job = &launch.job;
    launch.vault = vault_new();
    take_command(&launch, job->command.text);
    job->access = access_from_options(options);
    job->rollout = rollout_from_options(options);
    job->meter = meter_new();
    job->outputdir = options_text(options, OPTION_OUTPUTDIR);
    job->every = options_number(options, OPTION_EVERY, 0);
    job->threads = (unsigned)options_number(options, OPTION_THREADS, 0);
    char *last_run = launch.resumed ? NULL : last_run_used(launch.call);
    if (last_run)
        job->nodes_from = last_run;

    int status = carry_out(&launch, err);
    engine_free(launch.engine);
    if (job->plan && job->routine->free_plan)
        job->routine->free_plan(job->plan);
    meter_free(job->meter);
    vault_free(launch.vault);
    free(launch.directory);
    free(launch.settings);
    free(launch.run_id);
    free(last_run);
    return status;
}

int launch(const struct invocation *call, const struct job *base, const struct run *resumed,
           struct error *err)
{
    return launch_job((struct launch){.call = call, .resumed = resumed, .job = *base}, err);
}

int launch_commands(const struct invocation *call, const struct job *base,
                    int (*drive)(struct launch *launch, void *context), void *context,
                    struct error *err)
{
    return launch_job(
        (struct launch){.call = call, .job = *base, .drive = drive, .context = context}, err);
}
