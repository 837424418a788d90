#include "clusrun/run/plan.h"

#include "clusrun/action/attributes.h"
#include "clusrun/action/durable/durable.h"
#include "clusrun/action/execution.h"
#include "clusrun/action/local.h"
#include "clusrun/action/remote.h"
#include "clusrun/action/script.h"
#include "clusrun/action/steps.h"
#include "clusrun/run/from_options.h"
#include "clusrun/run/resume_steps.h"
#include "clusrun/run/state.h"

#include "common/alloc.h"

#include <string.h>

bool action_request_set_source(struct action_request *request, const struct digest *digest)
{
    if (request->is_resumed && !request->is_step && strcmp(request->source.text, digest->text) != 0)
        return false;
    request->source = *digest;
    return true;
}

bool action_sends_its_text(const struct action *action)
{
    while (action->inner)
        action = action->inner;
    return action->type == &command_action || action->type == &script_action;
}

static bool can_send(const struct action_request *request, struct command command, bool sends_text,
                     struct error *err)
{
    bool fits = remote_check(request->manifest->run_id, request->targets, &command, err);
    command.text = sends_text ? command.text : NULL;
    return fits && attributes_check(&command, request->targets, request->wanted, err);
}

bool action_request_check_step(const struct action_request *request, const struct step *step,
                               struct error *err)
{
    const struct command *command = &step->action.command;
    const char *others[] = {step->conditions[STEP_IF], step->conditions[STEP_UNLESS],
                            step->wait.verify};
    bool ok = can_send(request, *command, action_sends_its_text(&step->action), err);
    if (step_is_durable(step, request->targets))
        ok = ok && durable_check(request->manifest->run_id, request->targets, command, err);
    for (size_t i = 0; ok && i < COUNT_OF(others); i++)
        ok = !others[i] || can_send(request, wait_verify_command(command, others[i]), true, err);
    return ok;
}

/* `resume` accepts the options of a command, whichever verb made the run. */
static bool check_options(const struct options *options, const struct verb *verb, struct error *err)
{
    for (enum option_id id = 0; id < OPTION_COUNT; id++) {
        const struct option_spec *spec = option_spec(id);
        if (options_is_typed(options, id) && spec->verbs & FOR_RUN &&
            !(spec->verbs & verb->option_sets))
            return error_set(err, "--%s is not an option of '%s'", spec->name, verb->name);
    }
    return true;
}

static bool must_wait(const struct run *run)
{
    bool waits = run->wait.verify || run->wait.reboot;
    for (size_t rank = 0; run->earlier && rank < run->targets.count; rank++)
        waits |= run->earlier[rank].is_waiting;
    return waits;
}

static bool add_hook(struct action_request *request, enum option_id id, enum when when,
                     const char *directory, struct error *err)
{
    const struct command *command = &request->action.command;
    const char *text = options_text(request->options, id);
    if (!text)
        return true;
    struct step step = {
        .name = option_spec(id)->name, .title = text, .when = when, .directory = directory};
    step.action.type = &command_action;
    step.action.command = (struct command){.text = text,
                                           .environment = command->environment,
                                           .timeout = command->timeout,
                                           .ok_codes = {true}};
    steps_add(steps_of(&request->action), step);
    return action_request_check_step(request, &step, err) || error_wrap(err, "--%s", step.name);
}

/* --before, --after and --on-fail make a runbook, with the verb's action as its main step. */
static bool add_hooks(struct action_request *request, const struct run *run, const char *directory,
                      struct error *err)
{
    struct step step = {.name = run->manifest.verb ? run->manifest.verb : "command",
                        .title = run->manifest.title,
                        .action = request->action,
                        .directory = options_has(run->options, OPTION_LOCAL) ? directory : NULL,
                        .wait = run->wait};
    request->action = steps_new_action(step.action.command);
    bool ok = add_hook(request, OPTION_BEFORE, WHEN_OK, directory, err);
    steps_add(steps_of(&request->action), step);
    return ok && action_request_check_step(request, &step, err) &&
           add_hook(request, OPTION_AFTER, WHEN_OK, directory, err) &&
           add_hook(request, OPTION_ON_FAIL, WHEN_FAILED, directory, err);
}

/* Puts around the verb's action what the options ask for. */
static bool wrap_action(struct action_request *request, struct run *run, struct error *err)
{
    const struct options *options = run->options;
    const char *directory = run->past ? request->cwd : ".";
    bool is_local = options_has(options, OPTION_LOCAL);
    bool has_hooks = options_has(options, OPTION_BEFORE) || options_has(options, OPTION_AFTER) ||
                     options_has(options, OPTION_ON_FAIL);
    if ((is_local || has_hooks) && !directory)
        return error_set(err, "the run has commands for this machine, and its record does not say "
                              "in which directory");
    bool is_durable = run->targets.durability.is_on && !steps_of(&request->action);
    if (is_durable && durable_obstacle(&request->action))
        return error_set(err, "--durable cannot be used with %s",
                         durable_obstacle(&request->action));
    if (is_durable &&
        !durable_check(run->manifest.run_id, &run->targets, &request->action.command, err))
        return false;
    if (has_hooks)
        return add_hooks(request, run, directory, err);
    if (is_durable)
        request->action = durable_around(request->action);
    if (is_local)
        request->action = local_around(request->action, directory);
    if (is_local && !must_wait(run))
        run->targets.access.transport = "local"; /* so that no node is logged in to */
    if (must_wait(run) && !steps_of(&request->action))
        request->action = wait_around(request->action, run->wait);
    return true;
}

/* Tells the record the steps' names, and the transport what they will ask of it. */
static void note_steps(struct run *run)
{
    const struct steps *steps = steps_of(&run->action);
    struct access *access = &run->targets.access;
    const struct step *step = NULL;
    strlist_free(&run->step_names);
    strlist_free(&run->always_names);
    for (size_t i = 0; steps && (step = steps_at(steps, i)); i++) {
        if (step->when != WHEN_FAILED)
            strlist_add(step->when == WHEN_OK ? &run->step_names : &run->always_names, step->name);
        access->needs_sudo |= step->action.command.sudo && !step->directory;
        access->needs_pty |= step->action.command.pty && !step->directory;
        access->reboots |= step->wait.reboot;
    }
    run->manifest.steps = run->step_names;
    run->manifest.always = run->always_names;
}

bool run_plan_action(struct run *run, struct error *err)
{
    const struct options *options = run->options;
    const struct verb *verb = verb_find(run->call->verbs, run->manifest.verb);
    if (!verb || !verb->plan)
        return error_set(err, "this clusrun cannot go on with a run of '%s'", run->manifest.verb);
    struct action_request request = {
        .call = run->call,
        .options = options,
        .manifest = &run->manifest,
        .cwd = run->past ? past_run_origin(run->past)->cwd : NULL,
        .is_resumed = run->past != NULL,
        .targets = &run->targets,
        .wanted = run->wanted,
        .node_count = round_node_count(&run->round, &run->targets),
        .meter = run->meter,
        .texts = &run->texts,
        .action.type = &command_action,
        .action.command = command_from_options(options, run->manifest.title),
        .source = run->manifest.source,
    };
    request.action.command.awaits_close = run->awaits_close;
    run->wait = wait_from_options(options);
    bool ok = check_options(options, verb, err) && run_fit_durability(run, err) &&
              verb->plan(&request, err) && wrap_action(&request, run, err);
    run->manifest.source = request.source;
    action_release(&run->action);
    run->action = request.action;
    run->targets.access.is_bulk |= request.is_bulk;
    run->targets.durability.only_stops = request.only_stops;
    run->round.tells_changes = request.tells_changes;
    note_steps(run);
    return ok && (!run->past || resume_steps_check(run, err));
}
