/* What comes before a run's first round: the checks, the engine, the questions and the record. */
#include "clusrun/action/attributes.h"
#include "clusrun/action/remote.h"
#include "clusrun/run/question.h"
#include "clusrun/run/resume_steps.h"
#include "clusrun/run/state.h"
#include "clusrun/sink/reference.h"
#include "common/alloc.h"

#include <stdlib.h>
#include <string.h>

static bool read_password(const struct run *run, struct error *err)
{
    const char *path = options_text(run->options, OPTION_PASSWORD_FILE);
    if (run->call->password)
        vault_set_password(run->vault, run->call->password);
    return !path || vault_read_password(run->vault, path, err);
}

static bool check_format(const struct run *run, struct error *err)
{
    const char *format = run->display.view.format;
    if (run->every && format && strcmp(format, "html") == 0)
        return error_set(err, "--format html is one page, so it cannot show --every; give "
                              "--outputdir, and use 'clusrun report --format html' at any time");
    return format_check(format, err);
}

static bool read_sweep(struct run *run, struct error *err)
{
    const char *text = options_text(run->options, OPTION_SWEEP);
    struct sweep *sweep = &run->manifest.sweep;
    if (!text)
        return true;
    if (!run->past && !sweep_parse(text, sweep, err))
        return error_wrap(err, "--sweep");
    run->round.rollout.per_node = (size_t)options_number(run->options, OPTION_PER_NODE, 0);
    run->round.sweep = *sweep;
    run->round.rollout.fanout =
        (size_t)options_number(run->options, OPTION_FANOUT, run->targets.count);
    return true;
}

/* `command` is the run's, with an index in place of each star. */
static bool check_attributes(const struct run *run, struct command command, struct error *err)
{
    if (!action_sends_its_text(&run->action))
        command.text = NULL;
    else if (run->round.sweep.count && !attributes_check_sweep(run->action.command.text, err))
        return false;
    /* Where only the wait is resumed, the command is not sent again. */
    bool *sent = alloc_zeroed(run->targets.count, sizeof *sent);
    for (size_t rank = 0; rank < run->targets.count; rank++)
        sent[rank] = run->wanted[rank] && !(run->earlier && run->earlier[rank].is_waiting);
    bool ok = attributes_check(&command, &run->targets, sent, err);
    free(sent);
    return ok;
}

bool run_check(const struct run *run, struct error *err)
{
    const struct sweep *sweep = &run->round.sweep;
    const char *id = run->manifest.run_id;
    /* The last index makes the longest command. */
    struct action *last =
        sweep->count ? action_with_index(&run->action, sweep_index(sweep, sweep->count - 1)) : NULL;
    const struct command *command = last ? &last->command : &run->action.command;
    bool ok = remote_check(id, &run->targets, command, err) && check_attributes(run, *command, err);
    free(last);
    struct command verify = wait_verify_command(&run->action.command, run->wait.verify);
    if (!ok || !verify.text)
        return ok;
    return (remote_check(id, &run->targets, &verify, err) &&
            attributes_check(&verify, &run->targets, run->wanted, err)) ||
           error_wrap(err, "--verify");
}

/* A runbook is durable unasked, so a full or read-only home must not stop it. */
static enum output_keeping keeping_of(const struct options *options)
{
    if (options_has(options, OPTION_DURABLE) || options_has(options, OPTION_DETACH))
        return KEEP_OUTPUT_OR_FAIL;
    return options_has(options, OPTION_RUNBOOK) ? KEEP_OUTPUT_IF_POSSIBLE : KEEP_NO_OUTPUT;
}

static bool make_engine(struct run *run, struct error *err)
{
    bool keeps_output =
        run->manifest.outputdir || run->manifest.name || keeping_of(run->options) != KEEP_NO_OUTPUT;
    struct engine_setup setup = {
        .targets = &run->targets,
        .round = &run->round,
        .vault = run->vault,
        .threads = (unsigned)options_number(run->options, OPTION_THREADS, 0),
        .sink_descriptors = keeps_output ? STREAM_COUNT : 0,
        .is_verbose = run->display.view.verbose,
    };
    run->engine = engine_new(setup, err);
    return run->engine != NULL;
}

bool run_prepare(struct run *run, struct error *err)
{
    return read_password(run, err) && check_format(run, err) && read_sweep(run, err) &&
           reference_load(&run->display, run->round.sweep.count > 0, err) &&
           run_fit_rollout(run, err) && run_find_directory(run, err) && run_plan_action(run, err) &&
           run_check(run, err) && make_engine(run, err);
}

bool run_prepare_action(struct run *run, struct action action, struct error *err)
{
    run->action = action;
    /* A template sets its limits for any verb, and its --max-failures would skip nodes here. */
    run->round.rollout = (struct rollout){.fanout = run->round.rollout.fanout};
    return read_password(run, err) && run_find_directory(run, err) && run_check(run, err) &&
           make_engine(run, err);
}

bool run_restart(struct run *run, struct error *err)
{
    engine_free(run->engine);
    if (make_engine(run, err))
        engine_keep(run->engine);
    return run->engine != NULL;
}

bool run_retarget(struct run *run, const struct node *nodes, size_t count, struct error *err)
{
    engine_free(run->engine);
    run->engine = NULL;
    run->manifest.nodes = run->targets.nodes = run->display.nodes = nodes;
    run->manifest.node_count = run->targets.count = run->display.node_count = count;
    free(run->wanted);
    run->round.wanted = run->wanted = alloc_zeroed(count, sizeof *run->wanted);
    for (size_t rank = 0; rank < count; rank++)
        run->wanted[rank] = true;
    free(run->down);
    run->round.down = run->down = NULL;
    return run_fit_rollout(run, err) && run_restart(run, err);
}

bool run_ask(struct run *run, const char *question, struct error *err)
{
    enum answer answer =
        options_has(run->options, OPTION_CONFIRM) ? question_ask(question) : ANSWER_YES;
    if (answer == ANSWER_NO_TERMINAL)
        return error_set(err, "--confirm needs a terminal to ask on; nothing was run");
    if (answer == ANSWER_NO)
        return error_set(err, "not confirmed; nothing was run");
    if (!run->has_password && options_has(run->options, OPTION_ASK_PASS) &&
        !vault_ask_password(run->vault, err))
        return false;
    run->has_password = true;
    return true;
}

int run_open_record(struct run *run, struct error *err)
{
    struct record_use use = {.fanout = run->round.rollout.fanout,
                             .only_collects = run->targets.durability.only_collects,
                             .keeping = keeping_of(run->options),
                             .repeats = run->numbers_rounds,
                             .has_timestamps = options_has(run->options, OPTION_TIMESTAMPS),
                             .wanted = run->wanted,
                             .omitted = run->round.omitted};
    enum record_status status =
        run->past ? record_resume(run->past, &run->manifest, use, &run->record, err)
                  : record_open(&run->manifest, use, &run->record, err);
    if (status == RECORD_OK && run->past && !resume_steps_record(run, err))
        status = RECORD_CANNOT_STORE;
    if (status == RECORD_OK)
        error_dismiss(err); /* from something that the record tried and did without */
    return (int)status;
}
