#include "clusrun/engine/engine.h"

#include "clusrun/engine/comeback.h"
#include "clusrun/engine/dispatch.h"
#include "clusrun/plan/remote.h"
#include "common/alloc.h"

#include <stdlib.h>

struct engine {
    struct workload workload;
};

static bool check_commands(const struct job *job, struct error *err)
{
    struct command verify = comeback_verify_command(job);
    return remote_check(job, &job->command, err) &&
           (!verify.text || remote_check(job, &verify, err) || error_wrap(err, "--verify"));
}

struct engine *engine_new(const struct job *job, struct vault *vault, struct error *err)
{
    struct engine *engine = alloc_zeroed(1, sizeof *engine);
    struct workload *workload = &engine->workload;
    workload->job = job;
    workload->vault = vault;
    if (check_commands(job, err))
        workload->transport = transport_new(&job->access, vault, err);
    if (workload->transport && job->command.input)
        workload->input = input_open(job->command.input, err);
    if (workload->transport && (workload->input || !job->command.input))
        return engine;
    engine_free(engine);
    return NULL;
}

void engine_free(struct engine *engine)
{
    if (!engine)
        return;
    input_free(engine->workload.input);
    transport_free(engine->workload.transport);
    free(engine);
}

char *engine_describe(struct engine *engine, size_t rank, struct error *err)
{
    return transport_describe(engine->workload.transport, &engine->workload.job->nodes[rank], err);
}

struct run_end engine_run(struct engine *engine, const struct sink *sinks, size_t sink_count,
                          struct tally *tally)
{
    struct sinks *all = sinks_new(sinks, sink_count);
    struct run_end end = dispatch_run(engine->workload, all, tally);
    sinks_free(all);
    return end;
}
