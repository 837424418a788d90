#include "clusrun/action/silence.h"

#include "common/alloc.h"
#include "common/timer.h"

#include <stdlib.h>

enum {
    FIRST_QUESTION_MS = 500 /* nearly all output closes before, and costs no round trip */
};

struct silence {
    struct place place;
    bool is_raw;
    struct process *process;
    struct process *probe; /* an empty command, in place of a ping where the link has none */
    struct timer *timer;
    uint64_t length;
    bool is_asking;
    bool answer_counts; /* nothing has cancelled the wait since the question */
    bool has_first_answer;
    void (*on_silent)(void *owner);
    void *owner;
};

static void ask(void *self);

static void on_answered(void *self)
{
    struct silence *silence = self;
    silence->is_asking = false;
    if (!silence->answer_counts)
        return;
    if (silence->has_first_answer) {
        silence->on_silent(silence->owner);
        return;
    }
    silence->has_first_answer = true;
    timer_set(silence->timer, silence->length - FIRST_QUESTION_MS, ask);
}

/* A refusal of the session is an answer as good as any. */
static void on_probe_ended(void *self)
{
    struct silence *silence = self;
    silence->answer_counts &= !process_status(silence->probe)->broke_link;
    process_close(silence->probe);
    silence->probe = NULL;
    on_answered(silence);
}

static void ask(void *self)
{
    static const struct command nothing = {.text = "exit"};
    static const struct process_events events = {.exited = on_probe_ended, .ended = on_probe_ended};
    struct silence *silence = self;
    const struct link_type *type = silence->place.link->type;
    if (silence->is_asking) {
        timer_set(silence->timer, FIRST_QUESTION_MS, ask);
        return;
    }
    silence->is_asking = silence->answer_counts = true;
    if (type->exit_follows_output)
        on_answered(silence);
    else if (type->ping)
        process_ping(silence->process, on_answered, silence);
    else if (!silence->is_raw) /* a forced command would run a second time */
        silence->probe = process_start(&silence->place, &nothing, false, &events, silence);
}

struct silence *silence_new(const struct place *place, const struct command *command,
                            struct process *process, void (*on_silent)(void *owner), void *owner)
{
    struct silence *silence = alloc_zeroed(1, sizeof *silence);
    *silence = (struct silence){.place = *place,
                                .is_raw = command->raw,
                                .process = process,
                                .timer = timer_new(place->loop, silence),
                                .on_silent = on_silent,
                                .owner = owner};
    silence->place.link = process_link(process);
    silence->place.dialer = NULL;
    return silence;
}

void silence_free(struct silence *silence)
{
    if (!silence)
        return;
    process_close(silence->probe);
    timer_free_then(silence->timer, free);
}

void silence_await(struct silence *silence, uint64_t milliseconds)
{
    silence_cancel(silence);
    silence->length = milliseconds > FIRST_QUESTION_MS ? milliseconds : FIRST_QUESTION_MS;
    timer_set(silence->timer, FIRST_QUESTION_MS, ask);
}

void silence_cancel(struct silence *silence)
{
    if (!silence)
        return;
    silence->answer_counts = silence->has_first_answer = false;
    timer_clear(silence->timer);
}
