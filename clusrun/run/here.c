#include "clusrun/run/here.h"

#include "clusrun/action/attributes.h"
#include "clusrun/action/execution.h"
#include "clusrun/action/local.h"
#include "clusrun/action/remote.h"
#include "clusrun/run/state.h"
#include "common/alloc.h"
#include "common/notice.h"

#include <stdlib.h>
#include <unistd.h>

static struct targets local_targets(const struct run *run)
{
    return (struct targets){
        .nodes = run->targets.nodes, .count = run->targets.count, .access.transport = "local"};
}

bool run_check_here(const struct run *run, const struct command *command, struct error *err)
{
    struct targets targets = local_targets(run);
    return remote_check(run->manifest.run_id, &targets, command, err) &&
           attributes_check(command, &targets, NULL, err);
}

/* The plan is a local action for each rank. */
static void *start_own(const struct action *action, const struct place *place,
                       const struct action_events *events, void *owner)
{
    const struct action *own = action->plan;
    return local_action.start(&own[place->task->rank], place, events, owner);
}

static struct round_end run_to_stderr(const struct run *run, const struct round *round,
                                      struct tally *tally)
{
    struct targets targets = local_targets(run);
    struct display display = run->display;
    display.view = (struct view){.color = run->display.view.color};
    struct error err;
    struct sink format = {0};
    struct round_end end = {0};
    struct engine *engine = engine_new(
        (struct engine_setup){.targets = &targets, .round = round, .vault = run->vault}, &err);
    if (engine &&
        format_open(&display, (struct console){STDERR_FILENO, STDERR_FILENO}, &format, &err))
        end = engine_run(engine, &format, 1, tally);
    else
        notice("%s", err.text);
    sink_free(format);
    engine_free(engine);
    return end;
}

struct round_end run_here(struct run *run, const struct command *commands, struct tally *tally)
{
    record_free(run->record);
    run->record = NULL;
    size_t count = run->targets.count;
    bool *wanted = alloc_zeroed(count, sizeof *wanted);
    struct action *own = alloc_zeroed(count, sizeof *own);
    for (size_t rank = 0; rank < count; rank++) {
        wanted[rank] = commands[rank].text != NULL;
        struct action inner = {.type = &command_action, .command = commands[rank]};
        if (wanted[rank])
            own[rank] = local_around(inner, ".");
    }
    struct action_type type = local_action;
    type.start = start_own;
    struct round round = {.run_id = run->manifest.run_id,
                          .action = &(struct action){.type = &type, .plan = own},
                          .wanted = wanted,
                          .rollout.fanout = run->round.rollout.fanout};
    struct round_end end = run_to_stderr(run, &round, tally);
    for (size_t rank = 0; rank < count; rank++)
        action_release(&own[rank]);
    free(own);
    free(wanted);
    return end;
}
