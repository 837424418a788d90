#include "clusrun/action/action.h"

#include "clusrun/model/sweep.h"
#include "common/alloc.h"

#include <stdlib.h>
#include <string.h>

struct action action_around(const struct action_type *type, void *plan, struct action inner)
{
    struct action action = {type, plan, inner.command, alloc_zeroed(1, sizeof inner)};
    *action.inner = inner;
    return action;
}

void action_release(struct action *action)
{
    if (action->plan && action->type->free_plan)
        action->type->free_plan(action->plan);
    if (action->inner)
        action_release(action->inner);
    free(action->inner);
    *action = (struct action){0};
}

unsigned action_descriptors(const struct action *action)
{
    unsigned count = 0;
    for (; action; action = action->inner)
        count += action->type->descriptors;
    return count;
}

void action_skip(const struct action *action)
{
    for (; action; action = action->inner)
        if (action->type->on_never_started)
            action->type->on_never_started(action);
}

struct action *action_with_index(const struct action *action, uint64_t index)
{
    const struct command *command = &action->command;
    char *texts[] = {sweep_fill(command->text, index), sweep_fill(command->workdir, index),
                     sweep_fill(command->remote_input, index)};
    size_t size = sizeof *action;
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        size += texts[i] ? strlen(texts[i]) + 1 : 0;

    struct action *copy = alloc_zeroed(1, size);
    *copy = *action;
    const char **members[] = {&copy->command.text, &copy->command.workdir,
                              &copy->command.remote_input};
    char *room = (char *)(copy + 1);
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        *members[i] = texts[i] ? room : NULL;
        room = texts[i] ? stpcpy(room, texts[i]) + 1 : room;
        free(texts[i]);
    }
    return copy;
}

struct activity action_start(const struct action *action, const struct place *place,
                             const struct action_events *events, void *owner)
{
    return (struct activity){action->type, action->type->start(action, place, events, owner)};
}

void action_nudge(struct activity activity)
{
    if (activity.type && activity.type->nudge)
        activity.type->nudge(activity.self);
}

void action_stop(struct activity activity, enum state state, const char *cause)
{
    if (activity.type && activity.type->stop)
        activity.type->stop(activity.self, state, cause);
}

void action_close(struct activity *activity)
{
    if (activity->type && activity->type->close)
        activity->type->close(activity->self);
    *activity = (struct activity){0};
}
