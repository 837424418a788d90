#include "clusrun/engine/routine.h"

static void *start(const struct place *place, struct input *input,
                   const struct execution_events *events, void *owner)
{
    return execution_start(place, &place->job->command, input, events, owner);
}

static void nudge(void *self)
{
    execution_nudge(self);
}

static void stop(void *self, enum state state, const char *cause)
{
    execution_stop(self, state, cause);
}

static void release(void *self)
{
    execution_close(self);
}

const struct routine *routine_of(const struct job *job)
{
    static const struct routine one_command = {
        .start = start, .nudge = nudge, .stop = stop, .close = release};
    return job->routine ? job->routine : &one_command;
}
