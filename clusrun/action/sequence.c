#include "clusrun/action/sequence.h"

#include "common/alloc.h"

#include <stdlib.h>

struct sequence_item {
    const struct sequence_rule *rule;
    const struct action *action;
};

struct sequence {
    const struct place *place;
    const struct action_events *events;
    void *owner;
    void *context;
    void (*free_context)(void *context);

    struct sequence_item *items;
    size_t count;
    size_t capacity;

    struct activity activity;
    struct sequence_state state;
};

struct sequence *sequence_new(const struct place *place, const struct action_events *events,
                              void *owner, void *context, void (*free_context)(void *context))
{
    struct sequence *sequence = alloc_zeroed(1, sizeof *sequence);
    *sequence = (struct sequence){.place = place,
                                  .events = events,
                                  .owner = owner,
                                  .context = context,
                                  .free_context = free_context};
    return sequence;
}

struct sequence_state *sequence_state(struct sequence *sequence)
{
    return &sequence->state;
}

void sequence_add(struct sequence *sequence, const struct sequence_rule *rule,
                  const struct action *action)
{
    sequence->items = alloc_grow(sequence->items, &sequence->capacity, sequence->count + 1,
                                 sizeof *sequence->items);
    sequence->items[sequence->count++] = (struct sequence_item){rule, action};
}

static bool is_due(const struct sequence_state *state, const struct sequence_rule *rule)
{
    bool link_is_lost = state->link_broken || result_is_in_doubt(&state->result);
    if ((state->stop_cause && !rule->despite_stop) || (link_is_lost && !rule->despite_lost_link))
        return false;
    return rule->when == WHEN_ALWAYS || (rule->when == WHEN_FAILED) == state->has_failed;
}

static bool on_output(void *self, enum stream stream, const char *data, size_t size)
{
    const struct sequence *sequence = self;
    const struct sequence_rule *rule = sequence->items[sequence->state.position].rule;
    return rule->output ? rule->output(sequence->context, stream, data, size)
                        : sequence->events->output(sequence->owner, stream, data, size);
}

void sequence_next(void *self, const struct result *result, bool link_broken)
{
    struct sequence *sequence = self;
    struct sequence_state *state = &sequence->state;
    const struct sequence_rule *rule = sequence->items[state->position].rule;
    state->link_broken |= link_broken;
    if (!rule->after)
        state->result = result_copy(result, &state->texts);
    if (rule->after ? !rule->after(sequence->context, result) : result->state != STATE_OK)
        state->has_failed = true;
    action_close(&sequence->activity);
    state->position++;
    (void)sequence_start(sequence);
}

void *sequence_start(struct sequence *sequence)
{
    static const struct action_events events = {on_output, sequence_next};
    struct sequence_state *state = &sequence->state;
    for (; state->position < sequence->count; state->position++) {
        const struct sequence_item *item = &sequence->items[state->position];
        bool runs = is_due(state, item->rule);
        if (!(item->rule->before ? item->rule->before(sequence->context, runs) : runs))
            continue;
        if (item->action)
            sequence->activity = action_start(item->action, sequence->place, &events, sequence);
        else
            item->rule->start(sequence->context);
        return sequence;
    }
    sequence->events->ended(sequence->owner, &state->result, state->link_broken);
    return NULL;
}

void sequence_nudge(void *self)
{
    const struct sequence *sequence = self;
    action_nudge(sequence->activity);
}

void sequence_stop(void *self, enum state state, const char *cause)
{
    struct sequence *sequence = self;
    if (!sequence->state.stop_cause) {
        sequence->state.stop_cause = strlist_keep(&sequence->state.texts, cause);
        sequence->state.stopped_as = state;
    }
    size_t position = sequence->state.position;
    if (position < sequence->count && sequence->items[position].rule->stop)
        sequence->items[position].rule->stop(sequence->context, state, cause);
    else
        action_stop(sequence->activity, state, cause);
}

void sequence_close(void *self)
{
    struct sequence *sequence = self;
    action_close(&sequence->activity);
    sequence->free_context(sequence->context);
    strlist_free(&sequence->state.texts);
    free(sequence->items);
    free(sequence);
}
