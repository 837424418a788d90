#include "clusrun/verbs/runbook/plan.h"

#include "clusrun/action/execution.h"
#include "clusrun/action/input.h"
#include "clusrun/action/steps.h"
#include "clusrun/cli/conflicts.h"
#include "clusrun/cli/values.h"
#include "clusrun/config/config.h"
#include "clusrun/config/template.h"
#include "clusrun/run/from_options.h"
#include "clusrun/run/title.h"
#include "clusrun/verbs/check/step.h"
#include "clusrun/verbs/runbook/runbook.h"
#include "common/alloc.h"
#include "common/notice.h"

#include <stdlib.h>
#include <string.h>

struct runbook_planner {
    struct action_request *request;
    const struct runbook *runbook;
    const struct profile *template; /* or NULL */
    struct buffer digests;          /* of the runbook, and of all that its steps send */
};

/* A record does not tell typed options from the runbook's, so on `resume` and `rerun` it wins. */
static void name_overruled(const struct options *options, const struct options *defaults)
{
    for (enum option_id id = 0; id < OPTION_COUNT; id++) {
        const struct strlist *values = options_list(defaults, id);
        const char *name = option_spec(id)->name;
        bool differs = options_is_switched_off(defaults, id) && options_has(options, id);
        for (size_t i = 0; !value_path(id, "") && i < values->count; i++)
            differs |= !strlist_has(options_list(options, id), values->items[i]);
        if (differs && options_is_restored(options, id))
            notice("the recorded --%s%s stands, not the runbook's; give --%s to change it",
                   options_has(options, id) ? "" : "no-", name, name);
    }
}

/* A recorded run has its nodes already, so an exclusion that is new would be passed over. */
static bool check_selection(const struct options *options, const struct options *defaults,
                            struct error *err)
{
    for (enum option_id id = 0; id < OPTION_COUNT; id++) {
        const struct option_spec *spec = option_spec(id);
        const struct strlist *values = options_list(defaults, id);
        bool selects = spec->section == SECTION_SELECT && !(spec->traits & TRAIT_UNRECORDED);
        for (size_t i = 0; selects && i < values->count; i++)
            if (spec->traits & TRAIT_ADDS_UP
                    ? !strlist_has(options_list(options, id), values->items[i])
                    : !options_has(options, id))
                return error_set(err,
                                 "%s: %s: the run's nodes were chosen without this; start a new "
                                 "run, or take it out and leave nodes out with -x",
                                 options_origin(defaults, id), spec->name);
    }
    return true;
}

bool runbook_add_defaults(const struct invocation *call, struct error *err)
{
    if (!options_is_typed(call->options, OPTION_RUNBOOK))
        return true;
    struct runbook *runbook = runbook_open(options_text(call->options, OPTION_RUNBOOK), err);
    if (!runbook)
        return false;
    const struct options *defaults = runbook_options(runbook);
    bool ok = !call->verb->ignores_defaults || check_selection(call->options, defaults, err);
    options_inherit(call->options, defaults, FOR_RUN);
    name_overruled(call->options, defaults);
    runbook_free(runbook);
    return ok;
}

/* What is meant for the nodes, such as --sudo, must not reach a step that runs here. */
static void inherit_options(struct written_step *written, const struct options *of_run)
{
    static const enum option_id everywhere[] = {OPTION_TIMEOUT, OPTION_ENV};
    static const enum option_id on_nodes[] = {
        OPTION_SUDO, OPTION_SUDO_USER, OPTION_WORKDIR,           OPTION_PTY,
        OPTION_RAW,  OPTION_OK_CODES,  OPTION_KILL_ON_DISCONNECT};
    struct options *defaults = options_new();
    for (size_t i = 0; i < COUNT_OF(everywhere); i++)
        options_copy(defaults, of_run, everywhere[i]);
    for (size_t i = 0; written->kind != STEP_LOCAL && i < COUNT_OF(on_nodes); i++)
        options_copy(defaults, of_run, on_nodes[i]);
    if (options_has(written->options, OPTION_VERIFY) ||
        options_has(written->options, OPTION_REBOOT))
        options_copy(defaults, of_run, OPTION_VERIFY_TIMEOUT);
    options_inherit(written->options, defaults, step_kind_options(written->kind));
    /* It is no option of theirs, but their conditions and commands need it. */
    if (written->kind == STEP_PUT || written->kind == STEP_GET)
        options_copy(written->options, of_run, OPTION_ENV);
    options_free(defaults);
}

static void add_digest(struct runbook_planner *planner, const struct digest *digest)
{
    buffer_add_text(&planner->digests, digest->text);
}

static bool open_input(struct runbook_planner *planner, struct step *step, struct error *err)
{
    const char *path = step->action.command.input;
    struct digest digest = {0};
    step->input = path ? input_open_file(path, &digest, err) : NULL;
    add_digest(planner, &digest);
    return !path || step->input;
}

/* The step's verb plans it, as it would plan a run. */
static bool plan_action(struct runbook_planner *planner, const struct written_step *written,
                        struct step *step, struct error *err)
{
    struct action_request *whole = planner->request;
    const char *kind = step_kind_name(written->kind);
    bool is_command = step_kind_options(written->kind) == FOR_RUN;
    char *title = is_command ? title_of_command(written->options, &written->words)
                             : title_of_verb(kind, &written->words, SIZE_MAX);
    strlist_adopt(whole->texts, title);

    struct manifest manifest = *whole->manifest;
    manifest.title = title;
    manifest.arguments = written->words;
    struct action_request part = *whole;
    part.options = written->options;
    part.manifest = &manifest;
    part.cwd = runbook_directory(planner->runbook);
    part.is_resumed = whole->is_resumed && !is_command;
    part.is_step = true;
    part.source = (struct digest){0};
    part.action = (struct action){.type = &command_action};
    part.action.command = command_from_options(written->options, title);

    const struct verb *verb = verb_find(whole->call->verbs, is_command ? NULL : kind);
    bool ok = (written->kind == STEP_CHECK ? check_plan_step : verb->plan)(&part, err);
    step->title = written->kind == STEP_PUT ? part.action.command.text : title;
    step->action = part.action;
    whole->is_bulk |= part.is_bulk;
    whole->tells_changes |= part.tells_changes;
    add_digest(planner, &part.source);
    return ok;
}

static bool plan_step(struct runbook_planner *planner, struct written_step *written,
                      struct error *err)
{
    struct action_request *request = planner->request;
    inherit_options(written, request->options);
    if (written->kind == STEP_LOCAL && options_has(written->options, OPTION_RAW))
        return error_set(err, "a 'local' step cannot be raw: a bare command would not learn which "
                              "node it is for");
    if (!conflicts_check(written->options, err) ||
        !template_enforce(planner->template, written->options, 1, err))
        return false;
    struct step step = {
        .name = written->name,
        .when = written->when,
        .directory = written->kind == STEP_LOCAL ? runbook_directory(planner->runbook) : NULL,
        .conditions = {written->conditions[STEP_IF], written->conditions[STEP_UNLESS]},
        .wait = wait_from_options(written->options),
        .retry_for = written->retry_for,
        .changes_nothing = written->kind == STEP_CHECK};
    bool ok = plan_action(planner, written, &step, err) && open_input(planner, &step, err);
    steps_add(steps_of(&request->action), step);
    return ok && action_request_check_step(request, &step, err);
}

static bool plan_steps(struct runbook_planner *planner, struct error *err)
{
    struct written_step *written = NULL;
    for (size_t i = 0; (written = runbook_step(planner->runbook, i)); i++)
        if (!plan_step(planner, written, err)) {
            error_wrap(err, "step %s", written->name);
            return yaml_item_blame(written->item, err);
        }
    return true;
}

static bool check_unchanged(const struct runbook_planner *planner, const char *path,
                            struct error *err)
{
    struct action_request *request = planner->request;
    struct digest digest;
    digest_bytes(planner->digests.data, planner->digests.size, &digest);
    bool is_same = action_request_set_source(request, &digest);
    /* An edit must not prevent a stop, nor decide whether a step was ok or was the last. */
    request->only_stops = !is_same && options_has(request->options, OPTION_STOP);
    if (request->only_stops)
        return true;
    if (!is_same && !options_is_typed(request->options, OPTION_RUNBOOK))
        return error_set(
            err,
            "the runbook, or a file that it sends, has changed since the run began, so "
            "these nodes would get other steps than the rest; if that is right, take "
            "it with `clusrun resume --runbook %s`",
            path);
    request->source = digest;
    return true;
}

bool runbook_plan(struct action_request *request, struct error *err)
{
    const char *path = options_text(request->options, OPTION_RUNBOOK);
    struct runbook *runbook = runbook_open(path, err);
    if (!runbook)
        return false;
    request->action = steps_new_action(
        (struct command){.text = request->action.command.text, .ok_codes = {true}});
    steps_keep(steps_of(&request->action), runbook, runbook_free);

    bool has_template = options_has(request->options, OPTION_TEMPLATE);
    struct config *config = has_template ? config_load(request->options, err) : NULL;
    struct runbook_planner planner = {request, runbook, config_template(config), {0}};
    add_digest(&planner, runbook_digest(runbook));
    bool ok = (config || !has_template) && plan_steps(&planner, err) &&
              check_unchanged(&planner, path, err);
    buffer_free(&planner.digests);
    config_free(config);
    return ok;
}
