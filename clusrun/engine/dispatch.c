#include "clusrun/engine/dispatch.h"

#include "common/alloc.h"
#include "common/clock.h"
#include "common/notice.h"
#include "common/number.h"

#include <signal.h>
#include <stdlib.h>

struct task_slot {
    struct task task;
    enum reach reach;
    bool is_busy;
    bool awaits_flush; /* the sinks have its start or step; it may send once they are flushed */
    bool has_steps_or_spool; /* so it has begun, and needs an answer even after a stop */
    bool is_collected;       /* what it awaits is no sending, but the removal of a spool */
};

struct dispatch {
    struct engine_context *context;
    struct workers *workers;
    struct stop *stop;
    struct schedule *schedule;
    struct sinks *sinks;

    struct task_slot *slots; /* as many as the fanout */
    size_t *free_slots;
    size_t free_count;
    size_t *ready; /* the slots that came to await the next flush, each at most once */
    size_t ready_count;

    struct stop_status stopping; /* as last seen */
    bool has_lost_reader;
    bool has_skipped_logins;
};

/* Skips the tasks that are still logging in, and returns the number of the others. */
static size_t skip_logins(struct dispatch *dispatch)
{
    size_t running = 0;
    for (size_t i = 0; i < dispatch->context->fanout; i++) {
        const struct task_slot *slot = &dispatch->slots[i];
        if (slot->is_busy && slot->reach == REACH_LOGIN && !slot->has_steps_or_spool)
            workers_permit(dispatch->workers, &slot->task, false);
        else
            running += slot->is_busy;
    }
    return running;
}

static void let_tasks_finish(struct dispatch *dispatch)
{
    const char *noun = round_task_noun(dispatch->context->round);
    size_t running = skip_logins(dispatch);
    if (running && dispatch->stopping.is_hangup)
        notice("the terminal has gone: starting no more %ss, and letting %zu finish", noun,
               running);
    else if (running)
        notice_to_user("starting no more %ss, and letting %zu finish; a second Ctrl-C stops %s",
                       noun, running, running == 1 ? "it" : "them");
}

static void halt_if_stopped(struct dispatch *dispatch)
{
    if (sinks_lost_reader(dispatch->sinks) && !dispatch->has_lost_reader) {
        dispatch->has_lost_reader = true;
        stop_lose_reader(dispatch->stop);
    }
    if (sinks_want_stop(dispatch->sinks))
        stop_after_failure(dispatch->stop);
    struct stop_status before = dispatch->stopping;
    struct stop_status now = dispatch->stopping = stop_status(dispatch->stop);
    if (now.signal || sinks_has_failed(dispatch->sinks))
        schedule_halt(dispatch->schedule);
    if (now.stage == before.stage && now.is_hangup == before.is_hangup)
        return;
    size_t running = dispatch->context->fanout - dispatch->free_count;
    if (now.stage == STOP_FINISHING && (now.signal == SIGINT || now.is_hangup))
        let_tasks_finish(dispatch);
    else if (now.signal == SIGINT && running)
        notice("stopping %zu %s%s; a %s Ctrl-C leaves at once", running,
               round_task_noun(dispatch->context->round), plural(running),
               before.stage == STOP_FINISHING ? "third" : "second");
}

static void start_tasks(struct dispatch *dispatch)
{
    halt_if_stopped(dispatch);
    while (dispatch->free_count) {
        struct task task = {.slot = dispatch->free_slots[dispatch->free_count - 1]};
        if (!schedule_next(dispatch->schedule, clock_steady_ms(), &task))
            return;
        dispatch->free_count--;
        dispatch->slots[task.slot] = (struct task_slot){.task = task, .is_busy = true};
        workers_begin(dispatch->workers, &task);
    }
}

static void await_flush(struct dispatch *dispatch, struct task_slot *slot)
{
    slot->awaits_flush = true;
    dispatch->ready[dispatch->ready_count++] = slot->task.slot;
}

static void admit(struct dispatch *dispatch, struct task_slot *slot, const char *transport)
{
    if (sinks_has_failed(dispatch->sinks) ||
        !schedule_admit(dispatch->schedule, clock_steady_ms(), &slot->task)) {
        /* If the worker cancels it, its result is to say so, not "skipped". */
        if (stop_status(dispatch->stop).stage != STOP_CANCELLING)
            workers_permit(dispatch->workers, &slot->task, false);
        return;
    }
    sinks_start(dispatch->sinks, &slot->task, transport);
    slot->reach = REACH_STARTED;
    await_flush(dispatch, slot);
}

static void handle(struct dispatch *dispatch, const struct event *event)
{
    struct task_slot *slot = &dispatch->slots[event->slot];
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
    case EVENT_STEP:
        slot->task.step = event->step;
        slot->has_steps_or_spool = true;
        slot->is_collected = event->result.collected_as != STATE_SKIPPED;
        sinks_step(dispatch->sinks, &slot->task, &event->result);
        if (event->awaits_permit)
            await_flush(dispatch, slot);
        break;
    case EVENT_FALLBACK:
        if (!dispatch->context->has_shown_fallback)
            notice("%s goes through ssh, which is slower: %s; -v names every such node, and -R "
                   "openssh hides this",
                   slot->task.node->name, event->data);
        dispatch->context->has_shown_fallback = true;
        break;
    case EVENT_END:
        schedule_end(dispatch->schedule, clock_steady_ms(), &slot->task, slot->reach,
                     &event->result);
        slot->is_busy = slot->awaits_flush = false;
        dispatch->free_slots[dispatch->free_count++] = event->slot;
        break;
    }
}

/* Only after a flush: the record must know of a task before its command is sent. */
static void permit_ready(struct dispatch *dispatch)
{
    halt_if_stopped(dispatch);
    for (size_t i = 0; i < dispatch->ready_count; i++) {
        struct task_slot *slot = &dispatch->slots[dispatch->ready[i]];
        bool has_failed = slot->is_collected ? sinks_record_has_failed(dispatch->sinks)
                                             : sinks_has_failed(dispatch->sinks);
        if (slot->awaits_flush &&
            (dispatch->stopping.stage != STOP_CANCELLING || slot->has_steps_or_spool))
            workers_permit(dispatch->workers, &slot->task, !has_failed);
        slot->awaits_flush = false;
    }
    dispatch->ready_count = 0;
}

/* Tasks that still log in when the schedule is finished are not needed, and are skipped. */
static bool is_over(struct dispatch *dispatch)
{
    if (!schedule_is_finished(dispatch->schedule))
        return false;
    for (size_t i = 0; !dispatch->has_skipped_logins && i < dispatch->context->fanout; i++)
        if (dispatch->slots[i].is_busy)
            workers_permit(dispatch->workers, &dispatch->slots[i].task, false);
    dispatch->has_skipped_logins = true;
    return dispatch->free_count == dispatch->context->fanout;
}

void dispatch_run(struct engine_context *context, struct workers *workers, struct stop *stop,
                  struct schedule *schedule, struct sinks *sinks)
{
    struct dispatch dispatch = {.context = context,
                                .workers = workers,
                                .stop = stop,
                                .schedule = schedule,
                                .sinks = sinks,
                                .slots = alloc_zeroed(context->fanout, sizeof *dispatch.slots),
                                .free_slots = alloc_zeroed(context->fanout, sizeof(size_t)),
                                .ready = alloc_zeroed(context->fanout, sizeof(size_t))};
    for (size_t slot = context->fanout; slot-- > 0;)
        dispatch.free_slots[dispatch.free_count++] = slot;

    start_tasks(&dispatch);
    while (!is_over(&dispatch)) {
        uint64_t until = clock_sooner(dispatch.free_count ? schedule_wake_time(schedule) : 0,
                                      clock_sooner(dispatch.stopping.deadline, sinks_due(sinks)));
        for (struct event *event = mailbox_take(context->mailbox, until); event;
             event = mailbox_release(context->mailbox, event))
            handle(&dispatch, event);
        /* New logins get under way while the sinks write. */
        start_tasks(&dispatch);
        sinks_flush(sinks);
        permit_ready(&dispatch);
    }
    stop_end_prompts(stop);
    free(dispatch.slots);
    free(dispatch.free_slots);
    free(dispatch.ready);
}
