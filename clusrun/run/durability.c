/* Whether a run's commands are durable, and the run that only collects them. */
#include "clusrun/run/settings.h"
#include "clusrun/run/state.h"
#include "common/alloc.h"

#include <stdlib.h>
#include <string.h>

enum {
    DEFAULT_LIMIT_MIB = 1024,
    DEFAULT_RECONNECT_MS = 10 * 60 * 1000
};

bool run_needs_controller(const struct run *run)
{
    static const enum option_id lasting[] = {OPTION_RUNBOOK, OPTION_BEFORE,      OPTION_AFTER,
                                             OPTION_ON_FAIL, OPTION_SWEEP,       OPTION_VERIFY,
                                             OPTION_REBOOT,  OPTION_MAX_FAILURES};
    bool is_needed = run_is_rolling(run) ||
                     (options_has(run->options, OPTION_FANOUT) &&
                      run->round.rollout.fanout < round_node_count(&run->round, &run->targets));
    for (size_t i = 0; i < COUNT_OF(lasting); i++)
        is_needed |= options_has(run->options, lasting[i]);
    return is_needed;
}

static bool has_uncollected(const struct run *run)
{
    bool has_any = run->round.uncollected_count > 0;
    for (size_t rank = 0; run->earlier && rank < run->targets.count; rank++)
        has_any |= run->wanted[rank] && run->earlier[rank].spool;
    return has_any;
}

static const char *find_obstacle(const struct run *run)
{
    const char *transport = run->targets.access.transport;
    if (transport && strcmp(transport, "slurm") == 0)
        return "--transport slurm: Slurm ends a step's processes with its srun";
    if (options_has(run->options, OPTION_LOCAL))
        return "--local: the command has no connection to outlive";
    return run->every ? "--every: rounds cannot be resumed" : NULL;
}

bool run_fit_durability(struct run *run, struct error *err)
{
    static const enum option_id details[] = {OPTION_SPOOL_DIR, OPTION_SPOOL_LIMIT,
                                             OPTION_RECONNECT_FOR};
    const struct options *options = run->options;
    struct durability *durability = &run->targets.durability;
    const char *obstacle = find_obstacle(run);
    bool is_needed = options_has(options, OPTION_DURABLE) || options_has(options, OPTION_DETACH) ||
                     has_uncollected(run);
    if (is_needed && options_is_switched_off_now(options, OPTION_DURABLE))
        return error_set(err, "--no-durable cannot be used %s",
                         has_uncollected(run) ? "until the run is collected: use 'clusrun attach'"
                                              : "with --detach");
    if (is_needed && obstacle)
        return error_set(err, "--%s cannot be used with %s",
                         options_has(options, OPTION_DETACH) ? "detach" : "durable", obstacle);

    durability->is_on = is_needed || (options_has(options, OPTION_RUNBOOK) && !obstacle &&
                                      !options_is_switched_off(options, OPTION_DURABLE));
    durability->directory = options_text(options, OPTION_SPOOL_DIR);
    durability->limit = options_number(options, OPTION_SPOOL_LIMIT, DEFAULT_LIMIT_MIB) << 20;
    durability->reconnect_for = options_number(options, OPTION_RECONNECT_FOR, DEFAULT_RECONNECT_MS);
    if (options_has(options, OPTION_DETACH) && !run_needs_controller(run))
        durability->wait = DURABLE_LEAVE;
    for (size_t i = 0; !durability->is_on && i < COUNT_OF(details); i++)
        if (options_is_typed(options, details[i]))
            return error_set(err, "--%s does nothing without --durable",
                             option_spec(details[i])->name);
    return !durability->directory ||
           (durability->directory[0] == '/' && !strchr(durability->directory, '\n')) ||
           error_set(err, "--spool-dir: give an absolute path, on one line");
}

struct run *run_collecting(const struct invocation *call, struct past_run *past,
                           enum durable_wait wait, struct error *err)
{
    /* The nodes have their script and input, and no rolling rule holds back what has started. */
    static const enum option_id unused[] = {
        OPTION_SCRIPT, OPTION_STDIN, OPTION_CONFIRM,      OPTION_FANOUT,   OPTION_CANARY,
        OPTION_BATCH,  OPTION_PAUSE, OPTION_MAX_FAILURES, OPTION_BATCH_BY, OPTION_MAX_PER};
    const struct manifest *manifest = past_run_manifest(past);
    for (size_t i = 0; i < COUNT_OF(unused); i++)
        options_switch_off(call->options, unused[i]);
    if (!settings_restore(manifest, past_run_origin(past)->cwd, call->options, err))
        return NULL;

    size_t index_count = manifest->sweep.count;
    bool *omitted = index_count ? alloc_zeroed(index_count, sizeof *omitted) : NULL;
    bool *nodes = alloc_zeroed(manifest->node_count, sizeof *nodes);
    for (size_t position = 0; position < index_count; position++)
        omitted[position] = !past_run_result(past, position)->spool;
    for (size_t rank = 0; rank < manifest->node_count; rank++)
        nodes[rank] = omitted || past_run_result(past, rank)->spool;
    struct run *run = run_resumed(call, past, nodes, omitted, err);
    free(nodes);
    free(omitted);
    if (!run)
        return NULL;
    run->round.rollout = (struct rollout){.fanout = manifest->node_count};
    run->targets.durability.wait = wait;
    run->targets.durability.only_collects = true;
    return run;
}
