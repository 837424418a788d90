#include "clusrun/action/dialogue.h"

#include "clusrun/action/dialogue_reader.h"
#include "clusrun/action/dialogue_shell.h"
#include "clusrun/action/remote.h"
#include "common/alloc.h"
#include "common/text.h"
#include "common/timer.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum {
    STOP_MS = 5000,  /* for the node to clean up after a stop, before it is signalled */
    CLOSE_MS = 1000, /* for the session to close by itself, once the node has confirmed its end */
    FIRST_FILLER_MS = 1000,
    MOST_FILLER = 128 * 1024,
    MOST_READ_BY_LINE = 16 * 1024, /* a shell reads lines a byte at a time */
    SMALLEST_CHUNK = 32 * 1024,
    LARGEST_CHUNK = 512 * 1024,
    ALL_CHUNKS = 8 << 20
};

struct dialogue {
    const struct place *place;
    const struct dialogue_type *type;
    void *context;
    const struct action_events *events;
    void *owner;
    char *stage;
    char *mark;
    char *text;
    struct command command;
    struct execution *execution;
    struct timer *limit;
    bool has_limit;      /* `limit` is set for --timeout */
    uint64_t held_limit; /* what is left of that, while the output is paused */
    bool begun;
    bool ended;

    char *first_piece; /* until the node's shell has begun */
    bool first_takes_input;
    bool is_ahead; /* raw input has begun, and the node has not yet asked for it */
    struct feed *feed;
    struct cksum *input_sum; /* of the raw input */
    bool input_ended;
    bool is_drained;
    unsigned turns;    /* pieces and raw inputs so far */
    size_t unanswered; /* bytes sent since the node last spoke */
    struct timer *filler;
    uint64_t filler_delay;

    struct dialogue_reader reader;
    struct cksum *output_sum;
    bool has_room;
    bool is_spoiled;      /* data was damaged or dropped, so that even a clean end is no success */
    bool has_last_remark; /* the node has said -last */
    bool has_end;         /* it has said -end, with `status` */
    int status;

    char *fault;
    bool allows_abort;
    char *stop_cause;
    enum state stopped_as;
};

/* Takes the stage's random name out of a message, so that equal messages from many nodes fold. */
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

/* The time that a slow reader of the output costs is not the node's. */
static void pause_limit(struct dialogue *dialogue)
{
    dialogue->has_room = false;
    if (!dialogue->has_limit || dialogue->held_limit)
        return;
    dialogue->held_limit = timer_left(dialogue->limit) + 1;
    timer_clear(dialogue->limit);
}

/* Ends the time limit, and uses its timer for something else. */
static void set_deadline(struct dialogue *dialogue, uint64_t delay, void (*fire)(void *self))
{
    dialogue_lift_limit(dialogue);
    timer_set(dialogue->limit, delay, fire);
}

static void on_remark(void *self, struct buffer *line)
{
    struct dialogue *dialogue = self;
    drop_stage(dialogue, line);
    /* After a stop, the node only complains of being cut off. */
    if (!dialogue->stop_cause && dialogue->events->output &&
        !dialogue->events->output(dialogue->owner, STREAM_ERR, line->data, line->size))
        pause_limit(dialogue);
}

static void on_data(void *self, const char *data, size_t size)
{
    struct dialogue *dialogue = self;
    cksum_add(dialogue->output_sum, data, size);
    if (dialogue->stop_cause)
        dialogue->is_spoiled = true;
    else
        dialogue->has_room &= dialogue->type->data(dialogue->context, data, size);
}

/* The first fault becomes the result's error, and later ones are remarks. */
static void take_fault(struct dialogue *dialogue, const char *text)
{
    struct buffer line = {0};
    buffer_format(&line, "%s\n", text);
    drop_stage(dialogue, &line);
    if (dialogue->fault)
        on_remark(dialogue, &line);
    else
        dialogue->fault = alloc_bytes(line.data, line.size - 1);
    buffer_free(&line);
}

static void check_sum(struct dialogue *dialogue, const struct cksum *sum, const char *text,
                      const char *cause)
{
    if (cksum_matches(sum, text))
        return;
    dialogue->is_spoiled = true;
    dialogue_stop(dialogue, STATE_FAILED, cause);
}

static void write_input(struct dialogue *dialogue, const char *data, size_t size)
{
    if (!size || dialogue->input_ended)
        return;
    dialogue->is_drained = false;
    execution_write(dialogue->execution, data, size);
}

static void pass_answer(struct dialogue *dialogue, const char *line)
{
    if (dialogue->stop_cause && dialogue->type->late_line)
        dialogue->type->late_line(dialogue->context, line);
    if (dialogue->stop_cause)
        return;
    if (dialogue->type->line)
        dialogue->type->line(dialogue->context, line);
    else if (!dialogue->type->data)
        (void)dialogue->events->output(dialogue->owner, STREAM_OUT, line, strlen(line));
}

static void begin_raw_input(struct dialogue *dialogue)
{
    char *line = alloc_format("%s\n", dialogue->stage);
    dialogue->turns++;
    write_input(dialogue, line, strlen(line));
    free(line);
    cksum_reset(dialogue->input_sum);
    pass_answer(dialogue, "ready");
}

static bool on_marked_line(void *self, const char *line)
{
    struct dialogue *dialogue = self;
    const char *rest = NULL;
    if ((rest = text_after(line, "-fault "))) {
        take_fault(dialogue, rest);
        return !dialogue->ended;
    }
    /* These two say nothing of the raw input that was sent ahead of them. */
    if (dialogue->is_ahead && (strcmp(line, "-heard") == 0 || strcmp(line, "-ready") == 0)) {
        dialogue->is_ahead = strcmp(line, "-ready") != 0;
        return !dialogue->ended;
    }
    dialogue->unanswered = 0;
    timer_clear(dialogue->filler);
    if (*line != '-') {
        pass_answer(dialogue, line);
    } else if (strcmp(line, "-ready") == 0) {
        begin_raw_input(dialogue);
    } else if ((rest = text_after(line, "-took "))) {
        check_sum(dialogue, dialogue->input_sum, rest, DIALOGUE_INPUT_DAMAGED);
    } else if (strcmp(line, "-data") == 0 && dialogue->type->data) {
        dialogue->reader.is_in_data = true;
        cksum_reset(dialogue->output_sum);
    } else if ((rest = text_after(line, "-sent ")) && dialogue->reader.is_in_data) {
        dialogue->reader.is_in_data = false;
        check_sum(dialogue, dialogue->output_sum, rest,
                  "the data was damaged on the way here: " DIALOGUE_NOISE_HINT);
    } else if (strcmp(line, "-last") == 0) {
        dialogue->has_last_remark = true;
    } else if ((rest = text_after(line, "-end "))) {
        dialogue->has_end = true;
        dialogue->status = isdigit((unsigned char)*rest) && !rest[1] ? *rest - '0' : 1;
        dialogue->is_spoiled |= dialogue->reader.is_in_data;
    }
    return !dialogue->ended;
}

static void on_ended(void *self, const struct result *ending, bool link_broken);

/* A process that a start-up file left behind may hold the session open. */
static void on_close_limit(void *self)
{
    on_ended(self, &(struct result){.state = STATE_FAILED}, false);
}

static bool on_output(void *self, enum stream stream, const char *data, size_t size)
{
    struct dialogue *dialogue = self;
    if (dialogue->ended || !size)
        return true;
    bool was_over = dialogue->has_end && dialogue->has_last_remark;
    dialogue->has_room = true;
    dialogue_reader_add(&dialogue->reader, stream, data, size);
    if (!was_over && !dialogue->ended && dialogue->has_end && dialogue->has_last_remark)
        set_deadline(dialogue, CLOSE_MS, on_close_limit);
    return dialogue->has_room;
}

/* The exit status may be a forced command's, so only the node's own last line makes a success. */
static struct result judge(const struct dialogue *dialogue, struct result result)
{
    bool has_exited = result.state == STATE_OK || result.state == STATE_FAILED;
    if (dialogue->has_end && !dialogue->status && !dialogue->is_spoiled)
        return (struct result){.state = STATE_OK, .has_exit = true};
    if (dialogue->stop_cause && (has_exited || result.state == STATE_SIGNALED))
        return (struct result){.state = dialogue->stopped_as, .error = dialogue->stop_cause};
    if (dialogue->has_end && dialogue->status && !dialogue->stop_cause)
        return (struct result){.state = STATE_FAILED,
                               .has_exit = true,
                               .exit = dialogue->status,
                               .error = dialogue->fault};
    if (result.state == STATE_OK)
        result = (struct result){.state = STATE_FAILED,
                                 .error = "the node's shell ended without confirming its work"};
    if (result.state == STATE_FAILED && dialogue->fault)
        result.error = dialogue->fault;
    return result;
}

static void on_ended(void *self, const struct result *ending, bool link_broken)
{
    struct dialogue *dialogue = self;
    if (dialogue->ended)
        return;
    dialogue->ended = dialogue->input_ended = true;
    dialogue_lift_limit(dialogue);
    timer_clear(dialogue->limit);
    timer_clear(dialogue->filler);
    dialogue_reader_finish(&dialogue->reader);
    feed_free(dialogue->feed);
    dialogue->feed = NULL;
    struct result result = judge(dialogue, *ending);
    if (dialogue->type->conclude)
        dialogue->type->conclude(dialogue->context, &result);
    dialogue->events->ended(dialogue->owner, &result, link_broken);
}

static void on_limit(void *self)
{
    struct dialogue *dialogue = self;
    struct error cause;
    error_set(&cause, "stopped after %gs", (double)dialogue->command.timeout / 1000);
    if (dialogue->type->data)
        dialogue_abort(dialogue, STATE_TIMEOUT, cause.text);
    else
        dialogue_stop(dialogue, STATE_TIMEOUT, cause.text);
}

static void on_writable(void *self)
{
    struct dialogue *dialogue = self;
    dialogue->is_drained = true;
    if (dialogue->stop_cause || dialogue->ended)
        return;
    if (dialogue->begun) {
        feed_drained(dialogue->feed);
        return;
    }
    dialogue->begun = true;
    dialogue->has_limit = dialogue->command.timeout != 0;
    if (dialogue->has_limit)
        timer_set(dialogue->limit, dialogue->command.timeout, on_limit);
    char *piece = dialogue->first_piece;
    dialogue->first_piece = NULL;
    (dialogue->first_takes_input ? dialogue_say_before_input : dialogue_say)(dialogue, piece);
}

struct dialogue *dialogue_start(const struct place *place, const struct command *limits,
                                const struct dialogue_type *type, void *context,
                                const struct action_events *events, void *owner)
{
    static const struct action_events action_events = {on_output, on_ended};
    char token[REMOTE_TOKEN_SIZE];
    remote_token(token);
    struct dialogue *dialogue = alloc_zeroed(1, sizeof *dialogue);
    *dialogue = (struct dialogue){.place = place,
                                  .type = type,
                                  .context = context,
                                  .events = events,
                                  .owner = owner,
                                  .stage = alloc_format(".clusrun-%s", token),
                                  .mark = alloc_format(".clusrun-%s:", token),
                                  .limit = timer_new(place->loop, dialogue),
                                  .filler = timer_new(place->loop, dialogue),
                                  .input_sum = cksum_new(),
                                  .output_sum = cksum_new()};
    dialogue->reader = (struct dialogue_reader){.mark = dialogue->mark,
                                                .line = on_marked_line,
                                                .data = on_data,
                                                .remark = on_remark,
                                                .owner = dialogue};
    dialogue->text = dialogue_shell_command(dialogue->stage);
    dialogue->command = (struct command){.text = dialogue->text,
                                         .timeout = limits->timeout,
                                         .ok_codes = {true},
                                         .sudo = limits->sudo,
                                         .sudo_user = limits->sudo_user,
                                         .keeps_directory = true};
    dialogue->execution =
        execution_start_fed(place, &dialogue->command, on_writable, &action_events, dialogue);
    return dialogue;
}

static void release(void *self)
{
    struct dialogue *dialogue = self;
    dialogue_reader_clear(&dialogue->reader);
    cksum_free(dialogue->input_sum);
    cksum_free(dialogue->output_sum);
    free(dialogue->mark);
    free(dialogue->stage);
    free(dialogue->text);
    free(dialogue->first_piece);
    free(dialogue->fault);
    free(dialogue->stop_cause);
    free(dialogue);
}

void dialogue_close(void *self)
{
    struct dialogue *dialogue = self;
    feed_free(dialogue->feed);
    if (dialogue->type->free)
        dialogue->type->free(dialogue->context);
    execution_close(dialogue->execution);
    dialogue->ended = dialogue->input_ended = true;
    timer_free(dialogue->filler);
    timer_free_then(dialogue->limit, release);
}

const char *dialogue_stage(const struct dialogue *dialogue)
{
    return dialogue->stage;
}

/*
 * If another process on the node has taken some input, the node would wait for it for ever. Filler
 * then takes its place and fails the node's check. A node that is merely slow skips the filler.
 */
static void send_filler(void *self)
{
    struct dialogue *dialogue = self;
    struct buffer filler = {0};
    while (dialogue->is_drained && filler.size <= dialogue->unanswered && filler.size < MOST_FILLER)
        buffer_add_text(&filler, dialogue->turns % 2 ? "1\n" : "0\n");
    write_input(dialogue, filler.data, filler.size);
    buffer_free(&filler);
    dialogue->filler_delay += dialogue->filler_delay / 2;
    timer_set(dialogue->filler, dialogue->filler_delay, send_filler);
}

static void await_answer(struct dialogue *dialogue)
{
    dialogue->filler_delay = FIRST_FILLER_MS;
    if (dialogue->unanswered && !dialogue->input_ended)
        timer_set(dialogue->filler, dialogue->filler_delay, send_filler);
}

static void send_piece(struct dialogue *dialogue, char *piece, bool by_line)
{
    const char *stage = dialogue->stage;
    size_t size = strlen(piece) + strlen("\n#") + strlen(stage);
    char *framed = alloc_format("%s %zu%s\n%s\n#%s%s", stage, size, by_line ? "+" : "", piece,
                                stage, by_line ? "\n" : "");
    dialogue->turns++;
    dialogue->unanswered += strlen(framed);
    write_input(dialogue, framed, strlen(framed));
    free(framed);
    free(piece);
}

void dialogue_say(struct dialogue *dialogue, char *piece)
{
    if (!dialogue->begun) {
        dialogue->first_piece = piece;
        return;
    }
    send_piece(dialogue, piece, false);
    await_answer(dialogue);
}

/* Shells give some other bytes a meaning of their own, and `read` may lose or miscount those. */
static bool can_be_read_by_line(const char *piece)
{
    size_t size = 0;
    while (piece[size] == '\n' || (piece[size] >= ' ' && piece[size] <= '~'))
        size++;
    return !piece[size] && size <= MOST_READ_BY_LINE;
}

void dialogue_say_before_input(struct dialogue *dialogue, char *piece)
{
    if (!dialogue->begun || !can_be_read_by_line(piece)) {
        dialogue->first_takes_input = !dialogue->begun;
        dialogue_say(dialogue, piece);
        return;
    }
    send_piece(dialogue, piece, true);
    dialogue->is_ahead = true;
    begin_raw_input(dialogue);
}

void dialogue_send(struct dialogue *dialogue, const char *data, size_t size)
{
    cksum_add(dialogue->input_sum, data, size);
    dialogue->unanswered += size;
    write_input(dialogue, data, size);
}

static void on_chunk(void *self, struct buffer *chunk, uint64_t ready)
{
    struct dialogue *dialogue = self;
    (void)ready;
    dialogue_send(dialogue, chunk->data, chunk->size);
    if (!chunk->size)
        await_answer(dialogue);
    if (dialogue->type->sent)
        dialogue->type->sent(dialogue->context, !chunk->size);
}

static void on_unreadable(void *self, const char *cause)
{
    dialogue_stop(self, STATE_FAILED, cause);
}

/* Large chunks save hand-overs between threads, but all tasks together may hold only so much. */
void dialogue_stream(struct dialogue *dialogue, const struct feed_source *type, void *source)
{
    static const struct feed_events events = {on_chunk, on_unreadable};
    const struct place *place = dialogue->place;
    size_t tasks = place->fanout < place->targets->count ? place->fanout : place->targets->count;
    size_t size = LARGEST_CHUNK;
    while (size > SMALLEST_CHUNK && size * tasks > ALL_CHUNKS)
        size /= 2;
    dialogue->feed = feed_start(place->loop, type, source, size, &events, dialogue);
}

const struct cksum *dialogue_input_sum(const struct dialogue *dialogue)
{
    return dialogue->input_sum;
}

bool dialogue_is_confirmed(const struct dialogue *dialogue)
{
    return dialogue->has_end && !dialogue->is_spoiled;
}

void dialogue_end_input(struct dialogue *dialogue)
{
    if (!dialogue->input_ended)
        execution_end_input(dialogue->execution);
    dialogue->input_ended = true;
}

void dialogue_nudge(void *self)
{
    struct dialogue *dialogue = self;
    if (dialogue->held_limit)
        timer_set(dialogue->limit, dialogue->held_limit, on_limit);
    dialogue->held_limit = 0;
    execution_nudge(dialogue->execution);
}

void dialogue_lift_limit(struct dialogue *dialogue)
{
    if (dialogue->has_limit)
        timer_clear(dialogue->limit);
    dialogue->has_limit = false;
    dialogue->held_limit = 0;
}

static void signal_node(void *self)
{
    struct dialogue *dialogue = self;
    execution_stop(dialogue->execution, dialogue->stopped_as, dialogue->stop_cause);
    execution_nudge(dialogue->execution);
}

static void stop_within(struct dialogue *dialogue, uint64_t delay, enum state state,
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
    if (!dialogue->has_end || !dialogue->has_last_remark)
        set_deadline(dialogue, delay, signal_node);
}

void dialogue_stop(void *self, enum state state, const char *cause)
{
    const struct dialogue *dialogue = self;
    stop_within(self, dialogue->allows_abort ? 0 : STOP_MS, state, cause);
}

void dialogue_allow_abort(struct dialogue *dialogue, bool is_allowed)
{
    dialogue->allows_abort = is_allowed;
}

void dialogue_abort(void *self, enum state state, const char *cause)
{
    stop_within(self, 0, state, cause);
}
