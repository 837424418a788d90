#include "clusrun/engine/dispatch.h"

#include "common/alloc.h"
#include "common/clock.h"
#include "common/notice.h"

#include <signal.h>
#include <stdlib.h>

struct slot {
    struct task task;
    enum reach reach;
    bool is_busy;
    bool awaits_leave; /* which it gets once its start is on record */
};

struct dispatch {
    struct station *station;
    struct crew *crew;
    struct schedule *schedule;
    struct sinks *sinks;

    struct slot *slots;
    size_t slot_count;
    size_t *free_slots;
    size_t free_count;
    size_t *ready; /* slots that have asked for leave */
    size_t ready_count;
    size_t ready_capacity;

    bool is_stopping;
    bool has_dismissed;
};

static void heed_stop(struct dispatch *dispatch)
{
    if (sinks_lost_reader(dispatch->sinks))
        station_stop(dispatch->station, SIGPIPE);
    int signal = station_signal(dispatch->station);
    if (signal || sinks_has_failed(dispatch->sinks))
        schedule_halt(dispatch->schedule);
    size_t running = dispatch->slot_count - dispatch->free_count;
    if (signal == SIGINT && !dispatch->is_stopping && running)
        notice("stopping %zu %s%s; a second Ctrl-C leaves at once", running,
               round_task_noun(station_workload(dispatch->station)->round),
               running == 1 ? "" : "s");
    dispatch->is_stopping = signal != 0;
}

static void start_tasks(struct dispatch *dispatch)
{
    heed_stop(dispatch);
    while (dispatch->free_count) {
        struct task task = {.slot = dispatch->free_slots[dispatch->free_count - 1]};
        if (!schedule_next(dispatch->schedule, clock_steady_ms(), &task))
            return;
        dispatch->free_count--;
        dispatch->slots[task.slot] = (struct slot){.task = task, .is_busy = true};
        worker_begin(crew_worker(dispatch->crew, &task), &task);
    }
}

static void answer(const struct dispatch *dispatch, const struct slot *slot, bool permitted)
{
    worker_permit(crew_worker(dispatch->crew, &slot->task), &slot->task, permitted);
}

static void admit(struct dispatch *dispatch, struct slot *slot, const char *transport)
{
    if (sinks_has_failed(dispatch->sinks) ||
        !schedule_admit(dispatch->schedule, clock_steady_ms(), &slot->task)) {
        /* After a signal it is being cancelled, which is what its result should say. */
        if (!station_signal(dispatch->station))
            answer(dispatch, slot, false);
        return;
    }
    sinks_start(dispatch->sinks, &slot->task, transport);
    slot->reach = REACH_STARTED;
    slot->awaits_leave = true;
    dispatch->ready = alloc_grow(dispatch->ready, &dispatch->ready_capacity,
                                 dispatch->ready_count + 1, sizeof *dispatch->ready);
    dispatch->ready[dispatch->ready_count++] = slot->task.slot;
}

static void handle(struct dispatch *dispatch, const struct event *event)
{
    struct slot *slot = &dispatch->slots[event->slot];
    switch (event->kind) {
    case EVENT_READY:
        admit(dispatch, slot, event->data);
        break;
    case EVENT_OUTPUT:
        slot->reach = REACH_OUTPUT;
        sinks_output(dispatch->sinks, &slot->task, event->stream, event->data, event->size);
        break;
    case EVENT_REMARK:
        notice("%s: %s", slot->task.node->name, event->data);
        break;
    case EVENT_WAIT:
        sinks_wait(dispatch->sinks, &slot->task, &event->result);
        break;
    case EVENT_DETOUR:
        station_note_detour(dispatch->station, slot->task.node->name, event->data);
        break;
    case EVENT_END:
        schedule_end(dispatch->schedule, clock_steady_ms(), &slot->task, slot->reach,
                     &event->result);
        slot->is_busy = slot->awaits_leave = false;
        dispatch->free_slots[dispatch->free_count++] = event->slot;
        break;
    }
}

static void give_leave(struct dispatch *dispatch)
{
    heed_stop(dispatch);
    for (size_t i = 0; i < dispatch->ready_count; i++) {
        struct slot *slot = &dispatch->slots[dispatch->ready[i]];
        if (slot->awaits_leave && !dispatch->is_stopping)
            answer(dispatch, slot, !sinks_has_failed(dispatch->sinks));
        slot->awaits_leave = false;
    }
    dispatch->ready_count = 0;
}

static bool is_over(struct dispatch *dispatch)
{
    if (!schedule_is_finished(dispatch->schedule))
        return false;
    for (size_t i = 0; !dispatch->has_dismissed && i < dispatch->slot_count; i++)
        if (dispatch->slots[i].is_busy)
            answer(dispatch, &dispatch->slots[i], false);
    dispatch->has_dismissed = true;
    return dispatch->free_count == dispatch->slot_count;
}

void dispatch_run(struct station *station, struct schedule *schedule, struct sinks *sinks)
{
    const struct workload *workload = station_workload(station);
    struct dispatch dispatch = {
        .station = station,
        .crew = station_crew(station),
        .schedule = schedule,
        .sinks = sinks,
        .slots = alloc_zeroed(workload->fanout, sizeof *dispatch.slots),
        .slot_count = workload->fanout,
        .free_slots = alloc_zeroed(workload->fanout, sizeof(size_t)),
    };
    for (size_t slot = dispatch.slot_count; slot-- > 0;)
        dispatch.free_slots[dispatch.free_count++] = slot;

    start_tasks(&dispatch);
    while (!is_over(&dispatch)) {
        uint64_t until = dispatch.free_count ? schedule_wake_time(schedule) : 0;
        for (struct event *event = mailbox_take(workload->mailbox, until); event;
             event = mailbox_release(workload->mailbox, event))
            handle(&dispatch, event);
        /* New logins get under way while the sinks write. */
        start_tasks(&dispatch);
        sinks_flush(sinks);
        give_leave(&dispatch);
    }
    free(dispatch.slots);
    free(dispatch.free_slots);
    free(dispatch.ready);
}
