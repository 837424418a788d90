#include "clusrun/action/process.h"

#include "clusrun/action/ending.h"
#include "clusrun/action/login_text.h"
#include "clusrun/action/mark.h"
#include "clusrun/action/remote.h"
#include "clusrun/action/stdin_filter.h"
#include "clusrun/action/variables.h"
#include "common/alloc.h"
#include "common/timer.h"

#include <stdlib.h>
#include <string.h>

enum {
    START_LIMIT_MS = 120000,  /* for the start mark; a login that hangs must not hold the run */
    QUESTION_LIMIT_MS = 5000, /* in its place, once the login has printed a question */
    MOST_HELD_BYTES = 8192,
    END_OF_INPUT_MS = 1000
};

struct process {
    const struct command *command;
    struct place place;
    struct connection *connection; /* its own, after the link refused it a session */
    struct channel *channel;       /* NULL while that logs in, and once closed */
    struct timer *timer;
    char token[REMOTE_TOKEN_SIZE];
    bool takes_input;
    const struct process_events *events;
    void *owner;

    struct buffer early[STREAM_COUNT]; /* from before the mark, and maybe part of it */
    struct buffer last_words;          /* the latest of that text, to quote in a refusal */
    struct buffer held_text;           /* may be sudo's lecture, which is dropped with its prompt */
    bool in_prompt[STREAM_COUNT];      /* the rest of the line belongs to sudo's prompt */
    bool awaits_sudo;                  /* it has yet to start what it was given */
    bool awaits_password;              /* from the vault, which the timer polls */
    bool has_password;                 /* borrowed, sent, and not yet judged */
    uint64_t start_deadline;
    bool held_back;
    bool begun;
    long pid;
    uint64_t frame_left; /* bytes that the stdin filter has been told to expect */
    bool paused;
    void (*answered)(void *owner); /* of a ping */
    void *asker;

    bool ended;
    struct ending ending;
};

static bool is_live(const struct process *process)
{
    return process->channel && !process->ended;
}

static void send_bytes(struct process *process, const char *data, size_t size)
{
    if (is_live(process))
        process->channel->type->write(process->channel, data, size);
}

static void judge_password(struct process *process, enum vault_verdict verdict)
{
    if (process->has_password)
        vault_return(process->place.vault, VAULT_SUDO, verdict);
    process->has_password = false;
}

static void pass_on(struct process *process, enum stream stream, const char *data, size_t size)
{
    if (size && process->channel && process->events->data)
        process->events->data(process->owner, stream, data, size);
}

static void pass_on_held(struct process *process)
{
    pass_on(process, STREAM_ERR, process->held_text.data, process->held_text.size);
    buffer_free(&process->held_text);
}

static void pass_on_early(struct process *process, enum stream stream, size_t size)
{
    struct buffer *early = &process->early[stream];
    while (process->in_prompt[stream] && size) {
        process->in_prompt[stream] = *early->data != '\n';
        buffer_consume(early, 1);
        size--;
    }
    login_text_add(&process->last_words, early->data, size);
    buffer_add(&process->held_text, early->data, size);
    buffer_consume(early, size);
    if (!process->awaits_sudo || process->ended || process->held_text.size > MOST_HELD_BYTES)
        pass_on_held(process);
}

static void finish(struct process *process)
{
    if (!is_live(process))
        return;
    process->ended = true;
    timer_clear(process->timer);
    for (enum stream stream = 0; stream < STREAM_COUNT; stream++)
        pass_on_early(process, stream, process->early[stream].size);
    if (process->channel)
        process->events->ended(process->owner);
}

static void on_start_limit(void *self)
{
    struct process *process = self;
    struct error why;
    login_text_quote(&process->last_words,
                     login_text_ends_in_question(&process->last_words)
                         ? "the login stopped to ask a question"
                         : "the login shell did not reach the command in 2 minutes, as a start-up "
                           "file or a forced command hangs, reads stdin or redirects stdout",
                     &why);
    ending_refuse(&process->ending, STATE_FAILED, why.text);
    finish(process);
}

/* Sets the limit for the start mark, which counts only while we are listening. */
static void await_mark(struct process *process)
{
    if (process->begun || process->awaits_password || process->command->raw || !is_live(process))
        return;
    uint64_t now = uv_now(process->place.loop);
    uint64_t left = process->start_deadline > now ? process->start_deadline - now : 0;
    if (process->paused)
        timer_clear(process->timer);
    else if (left > QUESTION_LIMIT_MS && login_text_ends_in_question(&process->last_words))
        timer_set(process->timer, QUESTION_LIMIT_MS, on_start_limit);
    else
        timer_set(process->timer, left, on_start_limit);
}

static void renew_start_limit(struct process *process)
{
    process->start_deadline = uv_now(process->place.loop) + START_LIMIT_MS;
    await_mark(process);
}

static void answer_sudo(void *self)
{
    struct process *process = self;
    const char *password = NULL;
    process->awaits_password = false;
    struct error err = {.text = "the command was stopped before it started"};
    switch (process->held_back ? VAULT_REFUSED
                               : vault_borrow(process->place.vault, VAULT_SUDO, &password, &err)) {
    case VAULT_LENT:
        process->has_password = true;
        send_bytes(process, password, strlen(password));
        send_bytes(process, "\n", 1);
        renew_start_limit(process);
        break;
    case VAULT_WAIT:
        process->awaits_password = true;
        timer_set(process->timer, VAULT_POLL_MS, answer_sudo);
        break;
    case VAULT_REFUSED:
        error_wrap(&err, "sudo wants a password");
        ending_refuse(&process->ending, STATE_DENIED, err.text);
        finish(process);
        break;
    }
}

static void on_prompt(struct process *process)
{
    if (!process->has_password) {
        answer_sudo(process);
        return;
    }
    judge_password(process, VAULT_REJECTED);
    ending_refuse(&process->ending, STATE_DENIED, "sudo rejected the password");
    finish(process);
}

/* A terminal does not pass the end of input on. Its character for that serves one reader. */
static void type_end_of_input(void *self)
{
    struct process *process = self;
    process_write(process, "\004", 1);
    if (is_live(process) && !process->ending.exited)
        timer_set(process->timer, END_OF_INPUT_MS, type_end_of_input);
}

static void go_ahead(struct process *process)
{
    timer_clear(process->timer);
    struct buffer text = {0};
    if (remote_filters_input(process->command))
        stdin_filter_add_opening(&text);
    if (text.size)
        send_bytes(process, text.data, text.size);
    buffer_truncate(&text, 0);
    variables_add_values(&text, process->command);
    process_write(process, text.data, text.size);
    buffer_free(&text);
    if (!process->takes_input && process->command->pty)
        type_end_of_input(process);
    else if (!process->takes_input)
        process_end_input(process);
}

static void begin(struct process *process)
{
    process->begun = true;
    if (!process->command->raw)
        go_ahead(process);
    if (process->channel && process->events->begun)
        process->events->begun(process->owner);
}

void process_go(struct process *process)
{
    if (process->pid && !process->begun && is_live(process))
        begin(process);
}

static void on_start_mark(struct process *process, long pid)
{
    judge_password(process, VAULT_ACCEPTED);
    if (process->held_back)
        return;
    process->pid = pid;
    if (pid && process->events->marked)
        process->events->marked(process->owner);
    else
        begin(process);
}

static void act_on(struct process *process, enum stream stream, struct mark mark)
{
    process->in_prompt[stream] = mark.has_tail;
    if (mark.kind == MARK_PASSWORD) {
        buffer_truncate(&process->last_words, 0);
        buffer_truncate(&process->held_text, 0);
        if (process->awaits_sudo)
            on_prompt(process);
    } else if (mark.kind == MARK_AGAIN) {
        judge_password(process, VAULT_UNTRIED);
        send_bytes(process, "\n", 1);
    } else if (mark.kind == MARK_GRANTED) {
        judge_password(process, VAULT_ACCEPTED);
        process->awaits_sudo = false;
        pass_on_held(process);
    } else if (stream == STREAM_OUT && mark.kind == MARK_STARTED) {
        on_start_mark(process, mark.pid);
    } else if (stream == STREAM_OUT) {
        ending_refuse(&process->ending, STATE_FAILED,
                      mark.kind == MARK_NO_WORKDIR ? "cannot enter the working directory"
                                                   : "cannot read the file for stdin");
    }
}

/* The streams keep no order between them, so sudo's last mark may come after the start mark. */
static bool awaits_mark(const struct process *process, enum stream stream)
{
    return stream == STREAM_OUT ? !process->begun : process->awaits_sudo;
}

static void on_data(void *self, enum stream stream, const char *data, size_t size)
{
    struct process *process = self;
    if (process->ended)
        return;
    if (!awaits_mark(process, stream)) {
        if (!process->begun)
            login_text_add(&process->last_words, data, size);
        pass_on(process, stream, data, size);
        await_mark(process);
        return;
    }
    struct buffer *early = &process->early[stream];
    buffer_add(early, data, size);
    for (bool found = true; found && awaits_mark(process, stream) && is_live(process);) {
        struct mark mark = mark_find(early, process->token);
        pass_on_early(process, stream, mark.before);
        buffer_consume(early, mark.size);
        found = mark.kind != MARK_NONE;
        if (found)
            act_on(process, stream, mark);
    }
    if (!awaits_mark(process, stream)) {
        if (!process->begun)
            login_text_add(&process->last_words, early->data, early->size);
        pass_on(process, stream, early->data, early->size);
        buffer_free(early);
    }
    await_mark(process);
}

static void on_started(void *self)
{
    struct process *process = self;
    if (process->command->raw)
        on_start_mark(process, 0);
}

static void on_drained(void *self)
{
    struct process *process = self;
    if (process->begun && process->events->drained)
        process->events->drained(process->owner);
}

static void on_exited(void *self, int status, const char *signal)
{
    struct process *process = self;
    if (process->ending.exited || process->ended)
        return;
    ending_note_exit(&process->ending, status, signal);
    if (process->events->exited)
        process->events->exited(process->owner);
}

static void open_session(struct process *process);

static void on_connected(void *self)
{
    struct process *process = self;
    process->place.link = connection_link(process->connection);
    if (!process->held_back)
        open_session(process);
}

static void on_not_connected(void *self, const struct link_failure *failure)
{
    struct process *process = self;
    process->ending.cause = alloc_format(
        "the node refused a session, and another connection failed: %s", failure->cause);
    process->ending.was_sent = false;
    process->ended = true;
    process->events->ended(process->owner);
}

static bool may_connect(const struct process *process)
{
    return process->place.dialer && !process->place.link_is_shared && !process->connection &&
           !process->held_back;
}

/* A server may allow only one session on a connection, and count one that is still closing. */
static void connect_anew(struct process *process)
{
    static const struct link_events events = {on_connected, on_not_connected};
    timer_clear(process->timer);
    process->channel->type->close_channel(process->channel);
    process->channel = NULL;
    process->connection =
        connection_open(process->place.dialer, process->place.task->node, &events, process);
}

static void on_ended(void *self, const struct channel_end *end)
{
    struct process *process = self;
    if (process->ended)
        return;
    if (!end->sent && !end->link_broken && may_connect(process)) {
        connect_anew(process);
        return;
    }
    process->ending.was_sent = end->sent;
    process->ending.broke_link = end->link_broken;
    process->ending.cause = alloc_text(end->cause);
    judge_password(process, process->ending.exited ? VAULT_REJECTED : VAULT_UNTRIED);
    finish(process);
}

static void open_session(struct process *process)
{
    static const struct channel_events events = {on_started, on_data, on_drained, on_exited,
                                                 on_ended};
    const struct place *place = &process->place;
    char *text = remote_command(place, process->command, process->token);
    struct channel_request request = {.command = text, .pty = process->command->pty};
    process->channel = place->link->type->open_channel(place->link, &request, &events, process);
    free(text);
    renew_start_limit(process);
    if (process->command->raw && !process->takes_input)
        process_end_input(process);
}

struct process *process_start(const struct place *place, const struct command *command,
                              bool takes_input, const struct process_events *events, void *owner)
{
    struct process *process = alloc_zeroed(1, sizeof *process);
    *process = (struct process){.command = command,
                                .place = *place,
                                .timer = timer_new(place->loop, process),
                                .takes_input = takes_input,
                                .events = events,
                                .owner = owner,
                                .awaits_sudo = command->sudo,
                                .ending.was_sent = true};
    remote_token(process->token);
    open_session(process);
    return process;
}

static void release(void *self)
{
    struct process *process = self;
    for (enum stream stream = 0; stream < STREAM_COUNT; stream++)
        buffer_free(&process->early[stream]);
    buffer_free(&process->last_words);
    buffer_free(&process->held_text);
    ending_clear(&process->ending);
    free(process);
}

void process_close(struct process *process)
{
    if (!process)
        return;
    judge_password(process, VAULT_UNTRIED);
    if (process->channel)
        process->channel->type->close_channel(process->channel);
    process->channel = NULL;
    connection_close(process->connection);
    timer_free_then(process->timer, release);
}

void process_announce(struct process *process, uint64_t size)
{
    if (!remote_filters_input(process->command) || process->frame_left)
        return;
    struct buffer header = {0};
    process->frame_left = stdin_filter_add_header(&header, size);
    send_bytes(process, header.data, header.size);
    buffer_free(&header);
}

void process_write(struct process *process, const char *data, size_t size)
{
    while (size) {
        process_announce(process, size);
        size_t part =
            process->frame_left && process->frame_left < size ? process->frame_left : size;
        process->frame_left -= process->frame_left ? part : 0;
        send_bytes(process, data, part);
        data += part;
        size -= part;
    }
}

void process_end_input(struct process *process)
{
    if (remote_filters_input(process->command))
        send_bytes(process, STDIN_FILTER_END, strlen(STDIN_FILTER_END));
    if (is_live(process))
        process->channel->type->end_input(process->channel);
}

void process_pause(struct process *process, bool paused)
{
    process->paused = paused;
    renew_start_limit(process);
    if (is_live(process))
        process->channel->type->pause(process->channel, paused);
}

static void on_answered(void *self)
{
    struct process *process = self;
    process->answered(process->asker);
}

void process_ping(struct process *process, void (*answered)(void *owner), void *owner)
{
    process->answered = answered;
    process->asker = owner;
    if (is_live(process))
        process->channel->type->ping(process->channel, on_answered);
}

void process_hold_back(struct process *process)
{
    process->held_back = true;
}

const char *process_token(const struct process *process)
{
    return process->token;
}

struct link *process_link(const struct process *process)
{
    return process->place.link;
}

long process_pid(const struct process *process)
{
    return process->pid;
}

bool process_has_begun(const struct process *process)
{
    return process->begun;
}

bool process_has_exited(const struct process *process)
{
    return process->ending.exited;
}

bool process_has_ended(const struct process *process)
{
    return process->ended;
}

bool process_broke_link(const struct process *process)
{
    return process->ending.broke_link;
}

/* Why a shell that has exited never reached the command. */
static void explain_no_start(struct process *process)
{
    struct error why;
    if (process->awaits_sudo)
        login_text_explain_sudo(&process->last_words, &why);
    else
        login_text_explain_exit(&process->last_words, process->ending.status, &why);
    ending_refuse(&process->ending, process->awaits_sudo ? STATE_DENIED : STATE_FAILED, why.text);
}

void process_explain_delay(const struct process *process, const char *what, struct error *why)
{
    login_text_quote(&process->last_words, what, why);
}

struct result process_result(struct process *process)
{
    const struct ending *ending = &process->ending;
    if (ending->exited && !ending->signal && !ending->cause && !process->begun)
        explain_no_start(process);
    return ending_result(ending, process->command);
}
