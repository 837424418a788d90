#include "clusrun/run/run.h"
#include "clusrun/run/title.h"
#include "clusrun/verbs/run/script.h"
#include "clusrun/verbs/runbook/plan.h"

#include <stdlib.h>
#include <string.h>

static bool check_has_command(const struct invocation *call, struct error *err)
{
    if (options_has(call->options, OPTION_RUNBOOK))
        return !call->arguments.count ||
               error_set(err,
                         "--runbook takes the place of a command, but '%s' follows it; "
                         "options go before other words",
                         call->arguments.items[0]);
    if (options_has(call->options, OPTION_SCRIPT))
        return true;
    for (size_t i = 0; i < call->arguments.count; i++) {
        const char *word = call->arguments.items[i];
        if (word[strspn(word, " \t\r\n")])
            return true;
    }
    return error_set(err, "no command was given; try 'clusrun -w NODES uptime', or see "
                          "'clusrun --help'");
}

/* Where files n1 and n2 exist, the shell makes `-w n1 n2 uptime` of `-w n[1-2] uptime`. */
static bool check_command_start(const struct invocation *call, const struct selection *selection,
                                struct error *err)
{
    const char *first = call->arguments.count ? call->arguments.items[0] : NULL;
    if (!first || call->after_dashes || !selection_knows(selection, first))
        return true;
    return error_set(err,
                     "the command begins with '%s', which is a node's name; join nodes with commas "
                     "and quote the set ('n[1-2]'), or put -- before the command if it is right",
                     first);
}

static int run(const struct invocation *call, struct error *err)
{
    struct selection *selection = check_has_command(call, err) ? run_select(call, err) : NULL;
    int status = STATUS_BAD_INPUT;
    if (selection && check_command_start(call, selection, err)) {
        char *text = title_of_command(call->options, &call->arguments);
        struct manifest request = {.title = text,
                                   .nodes = selection_nodes(selection),
                                   .node_count = selection_count(selection)};
        if (options_has(call->options, OPTION_SCRIPT))
            request.arguments = call->arguments;
        status = run_perform(run_new(call, &request, err), err);
        free(text);
    }
    selection_free(selection);
    return status;
}

static bool plan(struct action_request *request, struct error *err)
{
    return (options_has(request->options, OPTION_RUNBOOK) ? runbook_plan : plan_script)(request,
                                                                                        err);
}

const struct verb run_verb = {
    .name = "run",
    .option_sets = FOR_RUN,
    .summary = "run a command on nodes (the default)",
    .usage = "[options] [--] COMMAND...",
    .description = "Runs a command on many nodes at once, over SSH. Options end at the command's\n"
                   "first word. A TIME is like 10, 1.5s, 2m or 1h. The exit status is 0 if every\n"
                   "node is ok, 1 if any is not, 2 for bad input (nothing ran), 3 if output could\n"
                   "not be stored, and 128+N after signal N.\n",
    .examples = "  clusrun -w 'n[01-16]' uptime\n"
                "  clusrun -g GPU -x gpu07 -d /shared/logs nvidia-smi\n"
                "  clusrun -a --sudo --canary 1 --batch 10% --max-failures 2 apt-get -y upgrade\n"
                "  clusrun -a --name upgrade --max-per rack=1 --runbook upgrade.yaml\n"
                "  clusrun -w @last:failed 'dmesg | tail'\n"
                "  clusrun /nodegroup:GPU /interleaved uptime\n",
    .takes_command = true,
    .run = run,
    .add_defaults = runbook_add_defaults,
    .plan = plan,
};
