#include "clusrun/action/piece.h"

#include "clusrun/action/dialogue.h"
#include "common/alloc.h"

#include <stdlib.h>

static void *start(const struct action *action, const struct place *place,
                   const struct action_events *events, void *owner)
{
    static const struct dialogue_type plain = {0};
    struct dialogue *dialogue =
        dialogue_start(place, &action->command, &plain, NULL, events, owner);
    dialogue_say(dialogue, alloc_text(action->plan));
    return dialogue;
}

const struct action_type piece_action = {.start = start,
                                         .nudge = dialogue_nudge,
                                         .stop = dialogue_stop,
                                         .close = dialogue_close,
                                         .free_plan = free};
