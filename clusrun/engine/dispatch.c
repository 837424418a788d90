#include "clusrun/engine/dispatch.h"

#include "clusrun/engine/capacity.h"
#include "clusrun/engine/crew.h"
#include "clusrun/engine/routine.h"
#include "clusrun/engine/signals.h"
#include "clusrun/sched/scheduler.h"
#include "common/alloc.h"
#include "common/clock.h"
#include "common/notice.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>

struct slot {
    struct task task;
    size_t turn; /* the scheduler's number for the task */
};

struct dispatch {
    struct workload workload;
    struct sinks *sinks;
    struct tally *tally;
    struct scheduler *scheduler;
    struct crew *crew;

    size_t *ranks; /* by turn */
    size_t task_count;
    struct slot *slots;
    size_t *free_slots;
    size_t free_count;
    struct task *ready; /* awaiting leave, which they get once their start is on record */
    size_t ready_count;
    size_t ready_capacity;

    atomic_int signal;
    bool is_stopping;
};

static void on_signal(void *self, int signal)
{
    struct dispatch *dispatch = self;
    int none = 0;
    if (!atomic_compare_exchange_strong(&dispatch->signal, &none, signal))
        return;
    crew_cancel(dispatch->crew, signal == SIGINT    ? "interrupted"
                                : signal == SIGTERM ? "stopped by SIGTERM"
                                : signal == SIGHUP  ? "stopped by SIGHUP"
                                                    : "stopped, as the reader of the output left");
    transport_stop(dispatch->workload.transport);
    mailbox_interrupt(dispatch->workload.mailbox);
}

static void nudge(void *self)
{
    const struct dispatch *dispatch = self;
    crew_nudge(dispatch->crew);
}

static void heed_stop(struct dispatch *dispatch)
{
    if (sinks_lost_reader(dispatch->sinks))
        on_signal(dispatch, SIGPIPE);
    int signal = atomic_load(&dispatch->signal);
    if (signal || sinks_has_failed(dispatch->sinks))
        scheduler_halt(dispatch->scheduler);
    size_t running = scheduler_running(dispatch->scheduler);
    if (signal == SIGINT && !dispatch->is_stopping && running)
        notice("stopping %zu node%s; a second Ctrl-C leaves at once", running,
               running == 1 ? "" : "s");
    dispatch->is_stopping = signal != 0;
}

static void start_tasks(struct dispatch *dispatch)
{
    const struct job *job = dispatch->workload.job;
    heed_stop(dispatch);
    for (size_t turn = 0; scheduler_next(dispatch->scheduler, clock_steady_ms(), &turn);) {
        size_t index = dispatch->free_slots[--dispatch->free_count];
        size_t rank = dispatch->ranks[turn];
        struct slot *slot = &dispatch->slots[index];
        *slot = (struct slot){{&job->nodes[rank], rank, index}, turn};
        sinks_begin(dispatch->sinks, &slot->task);
        worker_begin(crew_worker(dispatch->crew, &slot->task), &slot->task);
    }
}

static void end_task(struct dispatch *dispatch, const struct task *task,
                     const struct result *result)
{
    tally_set(dispatch->tally, task->rank, result);
    sinks_end(dispatch->sinks, task, result);
}

static void handle(struct dispatch *dispatch, const struct event *event)
{
    const struct slot *slot = &dispatch->slots[event->slot];
    switch (event->kind) {
    case EVENT_READY:
        if (!sinks_has_failed(dispatch->sinks))
            sinks_start(dispatch->sinks, &slot->task, event->data);
        dispatch->ready = alloc_grow(dispatch->ready, &dispatch->ready_capacity,
                                     dispatch->ready_count + 1, sizeof *dispatch->ready);
        dispatch->ready[dispatch->ready_count++] = slot->task;
        break;
    case EVENT_OUTPUT:
        sinks_output(dispatch->sinks, &slot->task, event->stream, event->data, event->size);
        break;
    case EVENT_REMARK:
        notice("%s: %s", slot->task.node->name, event->data);
        break;
    case EVENT_END:
        end_task(dispatch, &slot->task, &event->result);
        scheduler_done(dispatch->scheduler, slot->turn, event->result.state == STATE_OK,
                       clock_steady_ms());
        dispatch->free_slots[dispatch->free_count++] = event->slot;
        break;
    }
}

static void give_leave(struct dispatch *dispatch)
{
    heed_stop(dispatch);
    for (size_t i = 0; i < dispatch->ready_count && !dispatch->is_stopping; i++)
        worker_permit(crew_worker(dispatch->crew, &dispatch->ready[i]), &dispatch->ready[i],
                      !sinks_has_failed(dispatch->sinks));
    dispatch->ready_count = 0;
}

static void run_tasks(struct dispatch *dispatch)
{
    struct mailbox *mailbox = dispatch->workload.mailbox;
    start_tasks(dispatch);
    while (!scheduler_is_finished(dispatch->scheduler)) {
        struct event *event = mailbox_take(mailbox, scheduler_pause_end(dispatch->scheduler));
        for (; event; event = mailbox_release(mailbox, event))
            handle(dispatch, event);
        /* New logins get under way while the sinks write. */
        start_tasks(dispatch);
        sinks_flush(dispatch->sinks);
        give_leave(dispatch);
    }
}

static void skip_the_rest(struct dispatch *dispatch)
{
    static const char *const reasons[] = {
        [HALT_CANARY] = "a canary did not pass",
        [HALT_BUDGET] = "more nodes failed than --max-failures allows",
        [HALT_ASKED] = "the run was stopped",
    };
    struct result result = {.state = STATE_SKIPPED,
                            .error = reasons[scheduler_halted(dispatch->scheduler)]};
    for (size_t turn = scheduler_started(dispatch->scheduler); turn < dispatch->task_count;
         turn++) {
        size_t rank = dispatch->ranks[turn];
        end_task(dispatch, &(struct task){&dispatch->workload.job->nodes[rank], rank, 0}, &result);
    }
    sinks_flush(dispatch->sinks);
}

/* Returns the number of threads. */
static size_t plan_slots(struct dispatch *dispatch)
{
    const struct job *job = dispatch->workload.job;
    dispatch->ranks = alloc_zeroed(job->node_count, sizeof(size_t));
    for (size_t rank = 0; rank < job->node_count; rank++)
        if (!job->wanted || job->wanted[rank])
            dispatch->ranks[dispatch->task_count++] = rank;

    struct rollout rollout = job->rollout;
    if (rollout.fanout > dispatch->task_count)
        rollout.fanout = dispatch->task_count ? dispatch->task_count : 1;
    size_t descriptors = transport_descriptors(dispatch->workload.transport) +
                         sinks_descriptors(dispatch->sinks) + routine_of(job)->descriptors_per_task;
    struct capacity capacity =
        capacity_claim((struct capacity){rollout.fanout, job->threads}, descriptors);
    dispatch->workload.fanout = rollout.fanout = capacity.fanout;
    dispatch->scheduler = scheduler_new(&rollout, dispatch->task_count);
    dispatch->slots = alloc_zeroed(capacity.fanout, sizeof *dispatch->slots);
    dispatch->free_slots = alloc_zeroed(capacity.fanout, sizeof(size_t));
    for (size_t slot = capacity.fanout; slot-- > 0;)
        dispatch->free_slots[dispatch->free_count++] = slot;
    return capacity.threads;
}

struct run_end dispatch_run(struct workload workload, struct sinks *sinks, struct tally *tally)
{
    struct dispatch dispatch = {.workload = workload, .sinks = sinks, .tally = tally};
    struct error err;
    size_t threads = plan_slots(&dispatch);
    dispatch.workload.mailbox = mailbox_new(nudge, &dispatch);
    dispatch.crew = crew_start(&dispatch.workload, threads, &err);
    struct signals *signals = dispatch.crew ? signals_catch(on_signal, &dispatch, &err) : NULL;
    if (!signals) {
        notice("%s", err.text);
        scheduler_halt(dispatch.scheduler);
    } else {
        if (workload.input)
            input_start(workload.input, nudge, &dispatch);
        run_tasks(&dispatch);
        if (workload.input)
            input_stop(workload.input);
    }
    /* A prompt that nobody waits for any more would hold up the summary and the threads' end. */
    transport_stop(workload.transport);
    skip_the_rest(&dispatch);
    sinks_finish(sinks, tally);
    signals_release(signals);
    crew_join(dispatch.crew);

    mailbox_free(dispatch.workload.mailbox);
    scheduler_free(dispatch.scheduler);
    free(dispatch.ranks);
    free(dispatch.slots);
    free(dispatch.free_slots);
    free(dispatch.ready);
    int signal = atomic_load(&dispatch.signal);
    return (struct run_end){.signal = !signal && sinks_lost_reader(sinks) ? SIGPIPE : signal,
                            .store_failed = sinks_has_failed(sinks)};
}
