#include "clusrun/engine/engine.h"

#include "clusrun/engine/capacity.h"
#include "clusrun/engine/comeback.h"
#include "clusrun/engine/dispatch.h"
#include "clusrun/engine/routine.h"
#include "clusrun/plan/remote.h"
#include "clusrun/plan/step_job.h"
#include "common/alloc.h"
#include "common/clock.h"
#include "common/notice.h"

#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>

struct engine {
    struct workload workload;
    struct station *station; /* NULL until the first round */
    bool keeps;
    size_t rounds;
};

static bool check_commands(const struct job *job, struct error *err)
{
    struct command verify = comeback_verify_command(job);
    struct step_job last = {0};
    if (job->sweep.count)
        step_job_fill(&last, job, sweep_index(&job->sweep, job->sweep.count - 1));
    bool fits = remote_check(job, job->sweep.count ? &last.job.command : &job->command, err);
    step_job_release(&last);
    return fits && (!verify.text || remote_check(job, &verify, err) || error_wrap(err, "--verify"));
}

struct engine *engine_new(const struct job *job, struct vault *vault, struct error *err)
{
    struct engine *engine = alloc_zeroed(1, sizeof *engine);
    struct workload *workload = &engine->workload;
    workload->job = job;
    workload->vault = vault;
    if (check_commands(job, err))
        workload->transport = transport_new(&job->access, vault, err);
    if (workload->transport && !transport_admit(workload->transport, job, err)) {
        engine_free(engine);
        return NULL;
    }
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
    station_close(engine->station);
    input_free(engine->workload.input);
    transport_free(engine->workload.transport);
    free(engine);
}

char *engine_describe(struct engine *engine, size_t rank, struct error *err)
{
    return transport_describe(engine->workload.transport, &engine->workload.job->nodes[rank], err);
}

void engine_keep(struct engine *engine)
{
    engine->keeps = true;
}

bool engine_check(const struct engine *engine, struct error *err)
{
    return check_commands(engine->workload.job, err);
}

static struct capacity wanted_capacity(const struct engine *engine)
{
    const struct job *job = engine->workload.job;
    size_t threads = transport_threads(engine->workload.transport, job->threads);
    if (job->sweep.count)
        return (struct capacity){.fanout = agenda_slots_for_steps(job), .threads = threads};
    size_t tasks = 0;
    for (size_t rank = 0; rank < job->node_count; rank++)
        tasks += engine->keeps || !job->wanted || job->wanted[rank];
    tasks += tasks == 0;
    /* Waiting for a node to come back takes its connection over. */
    bool keeps = engine->keeps && !job->rollout.verify && !job->rollout.reboot;
    return (struct capacity){.fanout = tasks < job->rollout.fanout ? tasks : job->rollout.fanout,
                             .threads = threads,
                             .kept = keeps ? job->node_count : 0};
}

static void open_station(struct engine *engine, size_t sink_descriptors)
{
    struct workload *workload = &engine->workload;
    struct capacity capacity =
        capacity_claim_with(wanted_capacity(engine), transport_descriptors(workload->transport),
                            sink_descriptors + routine_of(workload->job)->descriptors_per_task);
    workload->fanout = capacity.fanout;
    workload->kept = capacity.kept;
    /* A sweep's nodes never have more connections between them than it has slots. */
    if (workload->job->sweep.count)
        workload->kept = workload->job->node_count;
    if (capacity.threads > workload->job->node_count && workload->job->node_count)
        capacity.threads = workload->job->node_count;
    struct error err;
    engine->station = station_open(*workload, capacity.threads, engine->keeps, &err);
    if (!engine->station)
        notice("%s", err.text);
}

struct run_end engine_run(struct engine *engine, const struct sink *sinks, size_t sink_count,
                          struct tally *tally)
{
    struct sinks *all = sinks_new(sinks, sink_count);
    if (!engine->station)
        open_station(engine, sinks_descriptors(all));
    engine->rounds += engine->keeps;
    const struct job *job = engine->workload.job;
    struct agenda_setup setup = {job, engine->workload.fanout, engine->rounds, all, tally};
    struct agenda *agenda = job->sweep.count ? agenda_of_steps(setup) : agenda_of_nodes(setup);
    if (engine->station) {
        dispatch_run(engine->station, agenda, all);
        station_end_prompts(engine->station);
    } else {
        agenda->type->halt(agenda);
    }
    agenda->type->close(agenda);
    sinks_flush(all);
    sinks_finish(all, tally);

    int signal = engine->station ? station_signal(engine->station) : 0;
    struct run_end end = {.signal = !signal && sinks_lost_reader(all) ? SIGPIPE : signal,
                          .store_failed = sinks_has_failed(all)};
    sinks_free(all);
    if (!engine->keeps) {
        station_close(engine->station);
        engine->station = NULL;
    }
    return end;
}

int engine_rest(struct engine *engine, int fd, uint64_t until)
{
    if (!engine->station)
        open_station(engine, engine->workload.job->outputdir ? STREAM_COUNT : 0);
    struct pollfd waits[] = {
        {.fd = engine->station ? station_alarm(engine->station) : -1, .events = POLLIN},
        {.fd = fd, .events = POLLIN}};
    for (bool is_over = false; !is_over;) {
        uint64_t now = clock_steady_ms();
        uint64_t left = until > now ? until - now : 0;
        int patience = !until ? -1 : left < INT_MAX ? (int)left : INT_MAX;
        is_over = poll(waits, COUNT_OF(waits), patience) > 0 || patience == 0;
    }
    return engine->station ? station_go_on(engine->station) : 0;
}
