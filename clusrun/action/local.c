#include "clusrun/action/local.h"

#include "clusrun/transport/local.h"
#include "common/alloc.h"

#include <stdlib.h>

struct local_task {
    struct place place;
    struct action inner;
    struct activity activity;
    const struct action_events *events;
    void *owner;
};

static bool on_output(void *self, enum stream stream, const char *data, size_t size)
{
    const struct local_task *task = self;
    return task->events->output(task->owner, stream, data, size);
}

/* The owner asks about the link to the node, which nothing here can break. */
static void on_ended(void *self, const struct result *result, bool link_broken)
{
    const struct local_task *task = self;
    (void)link_broken;
    task->events->ended(task->owner, result, false);
}

static void *start(const struct action *action, const struct place *place,
                   const struct action_events *events, void *owner)
{
    static const struct action_events own = {on_output, on_ended};
    struct local_task *task = alloc_zeroed(1, sizeof *task);
    *task = (struct local_task){
        .place = *place, .inner = *action->inner, .events = events, .owner = owner};
    task->inner.command = action->command;
    task->place.link = local_link_open(place->loop, action->plan);
    task->place.link_is_shared = false;
    task->place.dialer = NULL; /* or a command that cannot start would be tried on the node */
    task->activity = action_start(&task->inner, &task->place, &own, task);
    return task;
}

static void nudge(void *self)
{
    const struct local_task *task = self;
    action_nudge(task->activity);
}

static void stop(void *self, enum state state, const char *cause)
{
    const struct local_task *task = self;
    action_stop(task->activity, state, cause);
}

static void close_task(void *self)
{
    struct local_task *task = self;
    action_close(&task->activity);
    task->place.link->type->close(task->place.link);
    free(task);
}

const struct action_type local_action = {.start = start,
                                         .nudge = nudge,
                                         .stop = stop,
                                         .close = close_task,
                                         .free_plan = free,
                                         .descriptors = LOCAL_DESCRIPTORS};

struct action local_around(struct action inner, const char *directory)
{
    return action_around(&local_action, alloc_text(directory), inner);
}
