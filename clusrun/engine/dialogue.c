#include "clusrun/engine/dialogue.h"

#include "clusrun/plan/remote.h"
#include "common/alloc.h"
#include "common/quote.h"
#include "common/timer.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FAULT "clusrun-fault "

enum {
    PATIENCE_MS = 5000,
    LONGEST_LINE = 16384
};

/* On one line, since csh cannot quote a newline. */
static const char listener[] =
    "stage=$1 scratch=; export LC_ALL=C; unset TMOUT; umask 077; undo() { :; }; "
    "trap 'exit 1' HUP INT PIPE TERM; "
    "trap 'trap \"\" HUP INT PIPE TERM; undo; [ -z \"$scratch\" ] || rm -rf \"$scratch\"' EXIT; "
    "complain() { printf '" FAULT "%s\\n' \"$1\" | head -n 10 >&2; }; "
    "fail() { complain \"$1\"; exit 1; }; "
    "try() { what=$1; shift; said=$(\"$@\" 2>&1) || fail \"$what: $said\"; }; "
    "need() { for tool; do command -v \"$tool\" >/dev/null || "
    "{ echo \"" FAULT "the node has no $tool\" >&2; exit 1; }; done; }; "
    "make_scratch() { for base in \"${TMPDIR:-/tmp}\" /var/tmp /dev/shm \"$HOME\"; do "
    "case $base in /*) scratch=$base/$stage;; *) continue;; esac; "
    "mkdir \"$scratch\" 2>/dev/null || continue; probe=$scratch/$stage; "
    "echo 2>/dev/null >\"$probe\" && true >\"$probe\" && "
    "{ [ $# = 0 ] || { chmod 700 \"$probe\" && [ -x \"$probe\" ]; }; } && return; "
    "rm -rf \"$scratch\"; done; scratch=; "
    "fail \"cannot make a temporary directory${1:+ in which programs may be run}\"; }; "
    "need head; while read -r size; do eval \"$(head -c \"$size\")\"; done; exit 1";

struct dialogue {
    const struct dialogue_events *events;
    void *owner;
    char *stage;
    char *text;
    struct command command;
    struct execution *execution;
    struct timer *limit;
    bool begun;
    bool input_ended;
    bool ended;
    bool dropped_data;                 /* after a stop, so that even a clean end is no success */
    struct buffer lines[STREAM_COUNT]; /* each stream's unfinished one */
    char *fault;
    char *stop_cause;
    enum state stopped_as;
};

static void drop_stage(struct dialogue *dialogue, struct buffer *line)
{
    for (char *at = line->data; (at = strstr(at, dialogue->stage));) {
        size_t length = strlen(dialogue->stage);
        length += strspn(at + length, "-0123456789");
        if (at[length] != '/') {
            memset(at + strlen(".clusrun-"), 'X', REMOTE_TOKEN_SIZE - 1);
            continue;
        }
        memmove(at, at + length + 1, line->size - (size_t)(at - line->data) - length - 1);
        buffer_truncate(line, line->size - length - 1);
    }
}

static bool take_remark(struct dialogue *dialogue, struct buffer *line)
{
    drop_stage(dialogue, line);
    if (strncmp(line->data, FAULT, strlen(FAULT)) == 0) {
        buffer_consume(line, strlen(FAULT));
        if (!dialogue->fault) {
            dialogue->fault = alloc_bytes(line->data, strcspn(line->data, "\n"));
            return true;
        }
    }
    /* What the node says of being cut off is no news. */
    return dialogue->stop_cause || !dialogue->events->remark ||
           dialogue->events->remark(dialogue->owner, line->data, line->size);
}

static bool on_output(void *self, enum stream stream, const char *data, size_t size)
{
    struct dialogue *dialogue = self;
    if (stream == STREAM_OUT && dialogue->events->data) {
        dialogue->dropped_data = dialogue->stop_cause != NULL;
        return dialogue->dropped_data || dialogue->events->data(dialogue->owner, data, size);
    }

    bool has_room = true;
    struct buffer *line = &dialogue->lines[stream];
    while (size) {
        const char *newline = memchr(data, '\n', size);
        size_t length = newline ? (size_t)(newline - data) + 1 : size;
        buffer_add(line, data, length);
        data += length;
        size -= length;
        if (!newline && line->size < LONGEST_LINE)
            break;
        if (stream == STREAM_ERR) {
            has_room &= take_remark(dialogue, line);
        } else if (newline && !dialogue->stop_cause) {
            buffer_truncate(line, line->size - 1);
            dialogue->events->line(dialogue->owner, line->data);
        }
        buffer_truncate(line, 0);
    }
    return has_room;
}

static void on_ended(void *self, const struct result *ending, bool link_broken)
{
    struct dialogue *dialogue = self;
    struct result result = *ending;
    dialogue->ended = true;
    timer_clear(dialogue->limit);
    if (dialogue->lines[STREAM_ERR].size)
        (void)take_remark(dialogue, &dialogue->lines[STREAM_ERR]);
    bool has_failed = result.state == STATE_FAILED || result.state == STATE_SIGNALED ||
                      (result.state == STATE_OK && dialogue->dropped_data);
    if (dialogue->stop_cause && has_failed)
        result = (struct result){.state = dialogue->stopped_as, .error = dialogue->stop_cause};
    else if (result.state == STATE_FAILED && dialogue->fault)
        result.error = dialogue->fault;
    if (result.state == STATE_OK)
        result.note = NULL;
    dialogue->events->ended(dialogue->owner, &result, link_broken);
}

static void on_limit(void *self)
{
    struct dialogue *dialogue = self;
    struct error cause;
    error_set(&cause, "stopped after %gs", (double)dialogue->command.timeout / 1000);
    if (dialogue->events->data)
        dialogue_abort(dialogue, STATE_TIMEOUT, cause.text);
    else
        dialogue_stop(dialogue, STATE_TIMEOUT, cause.text);
}

static void on_hungry(void *self)
{
    struct dialogue *dialogue = self;
    if (dialogue->stop_cause)
        return;
    if (dialogue->begun) {
        if (dialogue->events->drained)
            dialogue->events->drained(dialogue->owner);
        return;
    }
    dialogue->begun = true;
    if (dialogue->command.timeout)
        timer_set(dialogue->limit, dialogue->command.timeout, on_limit);
    dialogue->events->begun(dialogue->owner);
}

struct dialogue *dialogue_start(const struct place *place, const struct dialogue_events *events,
                                void *owner)
{
    static const struct execution_events execution_events = {on_output, on_ended};
    char token[REMOTE_TOKEN_SIZE];
    remote_token(token);
    struct dialogue *dialogue = alloc_zeroed(1, sizeof *dialogue);
    *dialogue = (struct dialogue){.events = events,
                                  .owner = owner,
                                  .stage = alloc_format(".clusrun-%s", token),
                                  .limit = timer_new(place->loop, dialogue)};
    struct buffer text = {0};
    buffer_add_text(&text, "exec /bin/sh -c ");
    quote_word(&text, listener);
    buffer_format(&text, " clusrun %s", dialogue->stage);
    dialogue->text = buffer_take(&text);
    dialogue->command = (struct command){.text = dialogue->text,
                                         .timeout = place->job->command.timeout,
                                         .ok_codes = {true},
                                         .sudo = place->job->command.sudo};
    dialogue->execution =
        execution_start_fed(place, &dialogue->command, on_hungry, &execution_events, dialogue);
    return dialogue;
}

static void release(void *self)
{
    struct dialogue *dialogue = self;
    for (enum stream stream = 0; stream < STREAM_COUNT; stream++)
        buffer_free(&dialogue->lines[stream]);
    free(dialogue->stage);
    free(dialogue->text);
    free(dialogue->fault);
    free(dialogue->stop_cause);
    free(dialogue);
}

void dialogue_close(struct dialogue *dialogue)
{
    if (!dialogue)
        return;
    execution_close(dialogue->execution);
    timer_free_then(dialogue->limit, release);
}

const char *dialogue_stage(const struct dialogue *dialogue)
{
    return dialogue->stage;
}

/* The braces make a piece that was cut short a syntax error, so that no part of it runs. */
void dialogue_say(struct dialogue *dialogue, char *piece)
{
    char *framed = alloc_format("%zu\n{ %s\n}", strlen(piece) + strlen("{ \n}"), piece);
    dialogue_send(dialogue, framed, strlen(framed));
    free(framed);
    free(piece);
}

void dialogue_send(struct dialogue *dialogue, const char *data, size_t size)
{
    if (size && !dialogue->input_ended)
        execution_write(dialogue->execution, data, size);
}

void dialogue_end_input(struct dialogue *dialogue)
{
    if (!dialogue->input_ended)
        execution_end_input(dialogue->execution);
    dialogue->input_ended = true;
}

void dialogue_nudge(struct dialogue *dialogue)
{
    execution_nudge(dialogue->execution);
}

void dialogue_lift_limit(struct dialogue *dialogue)
{
    if (!dialogue->stop_cause)
        timer_clear(dialogue->limit);
}

static void signal_node(void *self)
{
    struct dialogue *dialogue = self;
    execution_stop(dialogue->execution, dialogue->stopped_as, dialogue->stop_cause);
    execution_nudge(dialogue->execution);
}

static void stop_within(struct dialogue *dialogue, uint64_t patience, enum state state,
                        const char *cause)
{
    if (dialogue->stop_cause || dialogue->ended)
        return;
    dialogue->stop_cause = alloc_text(cause);
    dialogue->stopped_as = state;
    if (!dialogue->begun) {
        signal_node(dialogue);
        return;
    }
    dialogue_end_input(dialogue);
    timer_set(dialogue->limit, patience, signal_node);
}

void dialogue_stop(struct dialogue *dialogue, enum state state, const char *cause)
{
    stop_within(dialogue, PATIENCE_MS, state, cause);
}

void dialogue_abort(struct dialogue *dialogue, enum state state, const char *cause)
{
    stop_within(dialogue, 0, state, cause);
}
