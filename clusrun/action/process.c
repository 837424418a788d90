#include "clusrun/action/process.h"

#include "clusrun/action/attributes.h"
#include "clusrun/action/login_text.h"
#include "clusrun/action/mark.h"
#include "clusrun/action/stdin_filter.h"
#include "clusrun/action/variables.h"
#include "common/alloc.h"
#include "common/timer.h"

#include <stdlib.h>
#include <string.h>

enum {
    START_LIMIT_MS = 120000,  /* for the start mark; a login that hangs must not block the run */
    QUESTION_LIMIT_MS = 5000, /* in its place, once the login has printed a question */
    MOST_HELD_BYTES = 8192,
    END_OF_INPUT_MS = 1000
};

struct process {
    const struct command *command;
    struct command *with_attributes; /* its own copy, if the node's attributes add variables */
    struct place place;
    struct connection *connection; /* its own, after the link refused it a session */
    struct channel *channel;       /* NULL while that logs in, and once closed */
    struct timer *timer;
    bool takes_input;
    const struct process_events *events;
    void *owner;

    struct buffer early[STREAM_COUNT]; /* text that may be the start of a mark */
    struct buffer login_text;          /* the end of what the login printed, to quote in errors */
    struct buffer held_text;           /* may be sudo's lecture, which is dropped with its prompt */
    bool in_prompt[STREAM_COUNT];      /* the rest of the line belongs to sudo's prompt */
    bool awaits_sudo;                  /* sudo has not yet granted the command */
    bool awaits_password;              /* from the vault, which the timer polls */
    bool has_password;                 /* it is sent, and the vault awaits sudo's verdict */
    uint64_t start_deadline;
    bool held_back;
    uint64_t frame_left; /* bytes that the stdin filter has been told to expect */
    bool paused;
    void (*answered)(void *owner); /* of a ping */
    void *asker;

    struct process_status status;
};

static bool is_live(const struct process *process)
{
    return process->channel && !process->status.has_ended;
}

static void send_bytes(struct process *process, const char *data, size_t size)
{
    if (is_live(process))
        process->channel->type->write(process->channel, data, size);
}

static void return_password(struct process *process, enum vault_verdict verdict)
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

/* Passes on text from before a mark, as stderr. It is held while sudo may still prompt. */
static void pass_on_early(struct process *process, enum stream stream, size_t size)
{
    struct buffer *early = &process->early[stream];
    while (process->in_prompt[stream] && size) {
        process->in_prompt[stream] = *early->data != '\n';
        buffer_consume(early, 1);
        size--;
    }
    login_text_add(&process->login_text, early->data, size);
    buffer_add(&process->held_text, early->data, size);
    buffer_consume(early, size);
    if (!process->awaits_sudo || process->status.has_ended ||
        process->held_text.size > MOST_HELD_BYTES)
        pass_on_held(process);
}

static void finish(struct process *process)
{
    if (!is_live(process))
        return;
    process->status.has_ended = true;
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
    login_text_quote(&process->login_text,
                     login_text_ends_in_question(&process->login_text)
                         ? "the login stopped to ask a question"
                         : "the login shell did not reach the command in 2 minutes, as a start-up "
                           "file or a forced command hangs, reads stdin or redirects stdout",
                     &why);
    process_status_refuse(&process->status, STATE_FAILED, why.text);
    finish(process);
}

/* Sets the limit for the start mark, which counts only while we are listening. */
static void await_mark(struct process *process)
{
    if (process->status.has_begun || process->awaits_password || process->command->raw ||
        !is_live(process))
        return;
    uint64_t now = uv_now(process->place.loop);
    uint64_t left = process->start_deadline > now ? process->start_deadline - now : 0;
    if (process->paused)
        timer_clear(process->timer);
    else if (left > QUESTION_LIMIT_MS && login_text_ends_in_question(&process->login_text))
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
        process_status_refuse(&process->status, STATE_DENIED, err.text);
        finish(process);
        break;
    }
}

/* A second prompt means that the password was wrong. */
static void on_prompt(struct process *process)
{
    if (!process->has_password) {
        answer_sudo(process);
        return;
    }
    return_password(process, VAULT_REJECTED);
    process_status_refuse(&process->status, STATE_DENIED, "sudo rejected the password");
    finish(process);
}

/* A terminal has no end of input. Ctrl-D stands for it, but ends only one read, so repeat it. */
static void type_end_of_input(void *self)
{
    struct process *process = self;
    process_write(process, "\004", 1);
    if (is_live(process) && !process->status.has_exited)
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
    process->status.has_begun = true;
    if (!process->command->raw)
        go_ahead(process);
    if (process->channel && process->events->begun)
        process->events->begun(process->owner);
}

void process_go(struct process *process)
{
    if (process->status.pid && !process->status.has_begun && is_live(process))
        begin(process);
}

static void on_start_mark(struct process *process, long pid)
{
    return_password(process, VAULT_ACCEPTED);
    if (process->held_back)
        return;
    process->status.pid = pid;
    if (pid && process->events->marked)
        process->events->marked(process->owner);
    else
        begin(process);
}

static void act_on(struct process *process, enum stream stream, struct mark mark)
{
    process->in_prompt[stream] = mark.has_tail;
    if (mark.kind == MARK_PASSWORD) {
        buffer_truncate(&process->login_text, 0);
        buffer_truncate(&process->held_text, 0);
        if (process->awaits_sudo)
            on_prompt(process);
    } else if (mark.kind == MARK_AGAIN) {
        return_password(process, VAULT_UNTRIED);
        send_bytes(process, "\n", 1);
    } else if (mark.kind == MARK_GRANTED) {
        return_password(process, VAULT_ACCEPTED);
        process->awaits_sudo = false;
        pass_on_held(process);
    } else if (stream == STREAM_OUT && mark.kind == MARK_STARTED) {
        on_start_mark(process, mark.pid);
    } else if (stream == STREAM_OUT) {
        process_status_refuse(&process->status, STATE_FAILED,
                              mark.kind == MARK_NO_WORKDIR ? "cannot enter the working directory"
                                                           : "cannot read the file for stdin");
    }
}

/* The streams keep no order between them, so sudo's last mark may come after the start mark. */
static bool awaits_mark(const struct process *process, enum stream stream)
{
    return stream == STREAM_OUT ? !process->status.has_begun : process->awaits_sudo;
}

static void on_data(void *self, enum stream stream, const char *data, size_t size)
{
    struct process *process = self;
    if (process->status.has_ended)
        return;
    if (!awaits_mark(process, stream)) {
        if (!process->status.has_begun)
            login_text_add(&process->login_text, data, size);
        pass_on(process, stream, data, size);
        await_mark(process);
        return;
    }
    struct buffer *early = &process->early[stream];
    buffer_add(early, data, size);
    for (bool found = true; found && awaits_mark(process, stream) && is_live(process);) {
        struct mark mark = mark_find(early, process->status.token);
        pass_on_early(process, stream, mark.before);
        buffer_consume(early, mark.size);
        found = mark.kind != MARK_NONE;
        if (found)
            act_on(process, stream, mark);
    }
    if (!awaits_mark(process, stream)) {
        if (!process->status.has_begun)
            login_text_add(&process->login_text, early->data, early->size);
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
    if (process->status.has_begun && process->events->drained)
        process->events->drained(process->owner);
}

static void on_exited(void *self, int code, const char *signal)
{
    struct process *process = self;
    if (process->status.has_exited || process->status.has_ended)
        return;
    process_status_set_exit(&process->status, code, signal);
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
    process->status.cause = alloc_format(
        "the node refused a session, and another connection failed: %s", failure->cause);
    process->status.never_opened = true;
    process->status.has_ended = true;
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
    if (process->status.has_ended)
        return;
    if (!end->sent && !end->link_broken && may_connect(process)) {
        connect_anew(process);
        return;
    }
    process->status.never_opened = !end->sent;
    process->status.broke_link = end->link_broken;
    process->status.cause = alloc_text(end->cause);
    return_password(process, process->status.has_exited ? VAULT_REJECTED : VAULT_UNTRIED);
    finish(process);
}

static void open_session(struct process *process)
{
    static const struct channel_events events = {on_started, on_data, on_drained, on_exited,
                                                 on_ended};
    const struct place *place = &process->place;
    char *text = remote_command(place, process->command, process->status.token);
    struct channel_request request = {
        .command = text, .pty = process->command->pty, .awaits_input = !process->command->raw};
    process->channel = place->link->type->open_channel(place->link, &request, &events, process);
    free(text);
    renew_start_limit(process);
    if (process->command->raw && !process->takes_input)
        process_end_input(process);
}

static void drop_attributes(struct process *process)
{
    if (process->with_attributes)
        strlist_free(&process->with_attributes->environment);
    free(process->with_attributes);
    process->with_attributes = NULL;
}

void process_set_command(struct process *process, const struct command *command)
{
    drop_attributes(process);
    process->command = command;
    struct strlist variables = {0};
    attributes_add(&variables, process->command, process->place.task->node);
    if (!variables.count)
        return;
    strlist_add_all(&variables, &process->command->environment);
    struct command *copy = alloc_zeroed(1, sizeof *copy);
    *copy = *process->command;
    copy->environment = variables;
    process->command = process->with_attributes = copy;
}

struct process *process_start(const struct place *place, const struct command *command,
                              bool takes_input, const struct process_events *events, void *owner)
{
    struct process *process = alloc_zeroed(1, sizeof *process);
    *process = (struct process){.place = *place,
                                .timer = timer_new(place->loop, process),
                                .takes_input = takes_input,
                                .events = events,
                                .owner = owner,
                                .awaits_sudo = command->sudo};
    remote_token(process->status.token);
    process_set_command(process, command);
    open_session(process);
    return process;
}

static void release(void *self)
{
    struct process *process = self;
    for (enum stream stream = 0; stream < STREAM_COUNT; stream++)
        buffer_free(&process->early[stream]);
    buffer_free(&process->login_text);
    buffer_free(&process->held_text);
    process_status_clear(&process->status);
    drop_attributes(process);
    free(process);
}

void process_close(struct process *process)
{
    if (!process)
        return;
    return_password(process, VAULT_UNTRIED);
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
    if (process->command->input && process->command->pty)
        type_end_of_input(process);
    else if (is_live(process))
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

const struct process_status *process_status(const struct process *process)
{
    return &process->status;
}

struct link *process_link(const struct process *process)
{
    return process->place.link;
}

/* Why a shell that has exited never reached the command. */
static void explain_no_start(struct process *process)
{
    struct error why;
    if (process->awaits_sudo)
        login_text_explain_sudo(&process->login_text, &why);
    else
        login_text_explain_exit(&process->login_text, process->status.exit, &why);
    process_status_refuse(&process->status, process->awaits_sudo ? STATE_DENIED : STATE_FAILED,
                          why.text);
}

void process_explain_delay(const struct process *process, const char *what, struct error *why)
{
    login_text_quote(&process->login_text, what, why);
}

struct result process_result(struct process *process)
{
    const struct process_status *status = &process->status;
    if (status->has_exited && !status->signal && !status->cause && !process->status.has_begun)
        explain_no_start(process);
    return process_status_result(status, process->command);
}
