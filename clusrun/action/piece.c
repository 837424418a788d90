#include "clusrun/action/piece.h"

#include "clusrun/action/dialogue.h"
#include "common/alloc.h"

#include <stdlib.h>
#include <string.h>

struct piece_run {
    const char *text;
    const struct action_events *events;
    void *owner;
    struct dialogue *dialogue;
};

static void on_begun(void *self)
{
    const struct piece_run *run = self;
    dialogue_say(run->dialogue, alloc_text(run->text));
}

static void on_line(void *self, const char *line)
{
    const struct piece_run *run = self;
    (void)run->events->output(run->owner, STREAM_OUT, line, strlen(line));
}

static bool on_remark(void *self, const char *data, size_t size)
{
    const struct piece_run *run = self;
    return run->events->output(run->owner, STREAM_ERR, data, size);
}

static void on_ended(void *self, const struct result *result, bool link_broken)
{
    const struct piece_run *run = self;
    run->events->ended(run->owner, result, link_broken);
}

static void *start(const struct action *action, const struct place *place,
                   const struct action_events *events, void *owner)
{
    static const struct dialogue_events piece_events = {
        .begun = on_begun, .line = on_line, .remark = on_remark, .ended = on_ended};
    struct piece_run *run = alloc_zeroed(1, sizeof *run);
    *run = (struct piece_run){.text = action->plan, .events = events, .owner = owner};
    run->dialogue = dialogue_start(place, &action->command, &piece_events, run);
    return run;
}

static void nudge(void *self)
{
    dialogue_nudge(((struct piece_run *)self)->dialogue);
}

static void stop(void *self, enum state state, const char *cause)
{
    dialogue_stop(((struct piece_run *)self)->dialogue, state, cause);
}

static void release(void *self)
{
    dialogue_close(((struct piece_run *)self)->dialogue);
    free(self);
}

const struct action_type piece_action = {
    .start = start, .nudge = nudge, .stop = stop, .close = release, .free_plan = free};
