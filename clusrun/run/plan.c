#include "clusrun/run/plan.h"

#include "clusrun/action/execution.h"
#include "clusrun/run/from_options.h"
#include "clusrun/run/state.h"

#include <string.h>

bool action_request_set_source(struct action_request *request, const struct digest *digest)
{
    if (request->is_resumed && strcmp(request->source.text, digest->text) != 0)
        return false;
    request->source = *digest;
    return true;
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
        .node_count = round_node_count(&run->round, &run->targets),
        .meter = run->meter,
        .texts = &run->texts,
        .action.type = &command_action,
        .action.command = command_from_options(options, run->manifest.title),
        .source = run->manifest.source,
    };
    bool ok = check_options(options, verb, err) && verb->plan(&request, err);
    run->manifest.source = request.source;
    run->wait = (struct wait_options){.reboot = options_has(options, OPTION_REBOOT),
                                      .verify = options_text(options, OPTION_VERIFY),
                                      .timeout = options_number(options, OPTION_VERIFY_TIMEOUT, 0)};
    action_release(&run->action);
    run->action = must_wait(run) ? wait_around(request.action, run->wait) : request.action;
    if (request.is_bulk)
        run->targets.access.is_bulk = true;
    return ok;
}
