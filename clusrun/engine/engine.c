#include "clusrun/engine/engine.h"

#include "clusrun/action/action.h"
#include "clusrun/engine/capacity.h"
#include "clusrun/engine/dispatch.h"
#include "common/alloc.h"
#include "common/notice.h"

#include <signal.h>
#include <stdlib.h>

struct engine {
    struct engine_context context;
    unsigned threads;
    unsigned sink_descriptors;
    struct engine_manner manner;

    /* Both are NULL while no threads run. */
    struct workers *workers;
    struct stop *stop;
    atomic_bool catches_signals;
};

static void on_mailbox_room(void *self)
{
    const struct engine *engine = self;
    workers_nudge(engine->workers);
}

/* A nudge also resumes output, so it waits for on_mailbox_room if the mailbox is full. */
static void on_more_input(void *self)
{
    const struct engine *engine = self;
    if (!mailbox_is_full(engine->context.mailbox))
        workers_nudge(engine->workers);
}

static void end_threads(struct engine *engine)
{
    engine->catches_signals = false;
    if (engine->stop && engine->context.input)
        input_stop(engine->context.input);
    stop_free(engine->stop);
    transport_stop(engine->context.transport);
    workers_join(engine->workers);
    engine->stop = NULL;
    engine->workers = NULL;
}

/* Does nothing if they run already. A failure is shown, and leaves engine->stop NULL. */
static void start_threads(struct engine *engine, size_t sink_descriptors)
{
    if (engine->stop)
        return;
    struct engine_context *context = &engine->context;
    const struct action *action = context->round->action;
    size_t nodes = context->targets->count;
    struct schedule_needs needs =
        schedule_needs(context->targets, context->round, context->has_rounds);
    struct capacity wanted = {.fanout = needs.slots,
                              .threads = transport_threads(context->transport, engine->threads),
                              .kept =
                                  context->has_rounds && !action->type->controls_task ? nodes : 0,
                              .is_quiet = engine->manner.is_quiet};
    struct capacity capacity = capacity_claim(wanted, transport_descriptors(context->transport),
                                              sink_descriptors + action_descriptors(action));
    context->fanout = capacity.fanout;
    context->kept = needs.shares_connections ? nodes : capacity.kept;
    if (capacity.threads > nodes && nodes)
        capacity.threads = nodes;

    struct error err;
    engine->workers = workers_start(context, capacity.threads, &err);
    engine->stop = engine->workers ? stop_new(context, engine->workers, &err) : NULL;
    engine->catches_signals = engine->stop != NULL;
    if (!engine->stop) {
        end_threads(engine);
        notice("%s", err.text);
    } else if (context->input) {
        input_start(context->input, on_more_input, engine);
    }
}

struct engine *engine_new(struct engine_setup setup, struct error *err)
{
    struct engine *engine = alloc_zeroed(1, sizeof *engine);
    struct engine_context *context = &engine->context;
    const char *input = setup.round->action->command.input;
    *engine = (struct engine){
        .context = {.targets = setup.targets,
                    .round = setup.round,
                    .transport = transport_new(&setup.targets->access, setup.vault, err),
                    .vault = setup.vault,
                    .mailbox = mailbox_new(on_mailbox_room, engine),
                    .is_verbose = setup.is_verbose},
        .threads = setup.threads,
        .sink_descriptors = setup.sink_descriptors};
    if (context->transport &&
        transport_admit(context->transport, setup.targets, setup.round->wanted, err) &&
        (!input || (context->input = input_open(input, err))))
        return engine;
    engine_free(engine);
    return NULL;
}

void engine_free(struct engine *engine)
{
    if (!engine)
        return;
    if (engine->stop)
        end_threads(engine);
    mailbox_free(engine->context.mailbox);
    input_free(engine->context.input);
    transport_free(engine->context.transport);
    free(engine);
}

char *engine_describe(struct engine *engine, size_t rank, struct error *err)
{
    return transport_describe(engine->context.transport, &engine->context.targets->nodes[rank],
                              err);
}

const atomic_bool *engine_catches_signals(const struct engine *engine)
{
    return &engine->catches_signals;
}

void engine_keep(struct engine *engine)
{
    engine->context.has_rounds = true;
}

void engine_set_manner(struct engine *engine, struct engine_manner manner)
{
    engine->manner = manner;
    engine->context.has_shown_fallback |= manner.is_quiet;
}

struct round_end engine_run(struct engine *engine, const struct sink *sinks, size_t sink_count,
                            struct tally *tally)
{
    struct engine_context *context = &engine->context;
    struct sinks *all = sinks_new(sinks, sink_count);
    start_threads(engine, sinks_descriptors(all));
    struct schedule *schedule = schedule_new(
        (struct schedule_setup){context->targets, context->round, context->fanout, all, tally});
    if (engine->stop) {
        stop_set_manner(engine->stop, engine->manner);
        dispatch_run(context, engine->workers, engine->stop, schedule, all);
    } else {
        schedule_halt(schedule);
    }
    schedule_close(schedule);
    sinks_flush(all);
    sinks_finish(all, tally);

    int signal = engine->stop ? stop_status(engine->stop).signal : 0;
    struct round_end end = {.signal = !signal && sinks_lost_reader(all) ? SIGPIPE : signal,
                            .store_failed = sinks_has_failed(all)};
    sinks_free(all);
    if (engine->stop && !context->has_rounds)
        end_threads(engine);
    return end;
}

int engine_idle(struct engine *engine, int fd, uint64_t until)
{
    start_threads(engine, engine->sink_descriptors);
    return stop_wait(engine->stop, fd, until);
}
