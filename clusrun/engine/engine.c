#include "clusrun/engine/engine.h"

#include "clusrun/action/action.h"
#include "clusrun/engine/capacity.h"
#include "clusrun/engine/dispatch.h"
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
    unsigned threads;
    unsigned sink_descriptors;
};

struct engine *engine_new(struct engine_setup setup, struct error *err)
{
    struct engine *engine = alloc_zeroed(1, sizeof *engine);
    struct workload *workload = &engine->workload;
    const char *input = setup.round->action->command.input;
    *engine = (struct engine){.threads = setup.threads, .sink_descriptors = setup.sink_descriptors};
    *workload =
        (struct workload){.targets = setup.targets,
                          .round = setup.round,
                          .vault = setup.vault,
                          .is_verbose = setup.is_verbose,
                          .transport = transport_new(&setup.targets->access, setup.vault, err)};
    if (workload->transport &&
        transport_admit(workload->transport, setup.targets, setup.round->wanted, err) &&
        (!input || (workload->input = input_open(input, err))))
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
    return transport_describe(engine->workload.transport, &engine->workload.targets->nodes[rank],
                              err);
}

void engine_keep(struct engine *engine)
{
    engine->keeps = true;
}

static void open_station(struct engine *engine, size_t sink_descriptors)
{
    struct workload *workload = &engine->workload;
    const struct action *action = workload->round->action;
    size_t nodes = workload->targets->count;
    struct schedule_needs needs = schedule_needs(workload->targets, workload->round, engine->keeps);
    struct capacity wanted = {.fanout = needs.slots,
                              .threads = transport_threads(workload->transport, engine->threads),
                              .kept = engine->keeps && !action->type->controls_task ? nodes : 0};
    struct capacity capacity =
        capacity_claim_with(wanted, transport_descriptors(workload->transport),
                            sink_descriptors + action_descriptors(action));
    workload->fanout = capacity.fanout;
    workload->kept = needs.shares_connections ? nodes : capacity.kept;
    workload->has_rounds = engine->keeps;
    if (capacity.threads > nodes && nodes)
        capacity.threads = nodes;

    struct error err;
    engine->station = station_open(*workload, capacity.threads, engine->keeps, &err);
    if (!engine->station)
        notice("%s", err.text);
}

struct round_end engine_run(struct engine *engine, const struct sink *sinks, size_t sink_count,
                            struct tally *tally)
{
    struct sinks *all = sinks_new(sinks, sink_count);
    if (!engine->station)
        open_station(engine, sinks_descriptors(all));
    const struct workload *workload = &engine->workload;
    struct schedule *schedule = schedule_new(
        (struct schedule_setup){workload->targets, workload->round, workload->fanout, all, tally});
    if (engine->station) {
        dispatch_run(engine->station, schedule, all);
        station_end_prompts(engine->station);
    } else {
        schedule_halt(schedule);
    }
    schedule_close(schedule);
    sinks_flush(all);
    sinks_finish(all, tally);

    int signal = engine->station ? station_signal(engine->station) : 0;
    struct round_end end = {.signal = !signal && sinks_lost_reader(all) ? SIGPIPE : signal,
                            .store_failed = sinks_has_failed(all)};
    sinks_free(all);
    if (!engine->keeps) {
        station_close(engine->station);
        engine->station = NULL;
    }
    return end;
}

int engine_idle(struct engine *engine, int fd, uint64_t until)
{
    if (!engine->station)
        open_station(engine, engine->sink_descriptors);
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
