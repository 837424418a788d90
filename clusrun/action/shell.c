#include "clusrun/action/shell.h"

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

struct shell {
    const struct command *command;
    struct place place;
    struct connection *connection; /* its own, after the link refused it a session */
    struct channel *channel;       /* NULL while that logs in, and once closed */
    struct timer *timer;
    char token[REMOTE_TOKEN_SIZE];
    bool takes_input;
    const struct shell_events *events;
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

static bool is_live(const struct shell *shell)
{
    return shell->channel && !shell->ended;
}

static void send_bytes(struct shell *shell, const char *data, size_t size)
{
    if (is_live(shell))
        shell->channel->type->write(shell->channel, data, size);
}

static void judge_password(struct shell *shell, enum vault_verdict verdict)
{
    if (shell->has_password)
        vault_return(shell->place.vault, VAULT_SUDO, verdict);
    shell->has_password = false;
}

static void pass_on(struct shell *shell, enum stream stream, const char *data, size_t size)
{
    if (size && shell->channel && shell->events->data)
        shell->events->data(shell->owner, stream, data, size);
}

static void pass_on_held(struct shell *shell)
{
    pass_on(shell, STREAM_ERR, shell->held_text.data, shell->held_text.size);
    buffer_free(&shell->held_text);
}

static void pass_on_early(struct shell *shell, enum stream stream, size_t size)
{
    struct buffer *early = &shell->early[stream];
    while (shell->in_prompt[stream] && size) {
        shell->in_prompt[stream] = *early->data != '\n';
        buffer_consume(early, 1);
        size--;
    }
    login_text_add(&shell->last_words, early->data, size);
    buffer_add(&shell->held_text, early->data, size);
    buffer_consume(early, size);
    if (!shell->awaits_sudo || shell->ended || shell->held_text.size > MOST_HELD_BYTES)
        pass_on_held(shell);
}

static void finish(struct shell *shell)
{
    if (!is_live(shell))
        return;
    shell->ended = true;
    timer_clear(shell->timer);
    for (enum stream stream = 0; stream < STREAM_COUNT; stream++)
        pass_on_early(shell, stream, shell->early[stream].size);
    if (shell->channel)
        shell->events->ended(shell->owner);
}

static void on_start_limit(void *self)
{
    struct shell *shell = self;
    struct error why;
    login_text_quote(&shell->last_words,
                     login_text_ends_in_question(&shell->last_words)
                         ? "the login stopped to ask a question"
                         : "the login shell did not reach the command in 2 minutes, as a start-up "
                           "file or a forced command hangs, reads stdin or redirects stdout",
                     &why);
    ending_refuse(&shell->ending, STATE_FAILED, why.text);
    finish(shell);
}

/* Sets the limit for the start mark, which counts only while we are listening. */
static void await_mark(struct shell *shell)
{
    if (shell->begun || shell->awaits_password || shell->command->raw || !is_live(shell))
        return;
    uint64_t now = uv_now(shell->place.loop);
    uint64_t left = shell->start_deadline > now ? shell->start_deadline - now : 0;
    if (shell->paused)
        timer_clear(shell->timer);
    else if (left > QUESTION_LIMIT_MS && login_text_ends_in_question(&shell->last_words))
        timer_set(shell->timer, QUESTION_LIMIT_MS, on_start_limit);
    else
        timer_set(shell->timer, left, on_start_limit);
}

static void renew_start_limit(struct shell *shell)
{
    shell->start_deadline = uv_now(shell->place.loop) + START_LIMIT_MS;
    await_mark(shell);
}

static void answer_sudo(void *self)
{
    struct shell *shell = self;
    const char *password = NULL;
    shell->awaits_password = false;
    struct error err = {.text = "the command was stopped before it started"};
    switch (shell->held_back ? VAULT_REFUSED
                             : vault_borrow(shell->place.vault, VAULT_SUDO, &password, &err)) {
    case VAULT_LENT:
        shell->has_password = true;
        send_bytes(shell, password, strlen(password));
        send_bytes(shell, "\n", 1);
        renew_start_limit(shell);
        break;
    case VAULT_WAIT:
        shell->awaits_password = true;
        timer_set(shell->timer, VAULT_POLL_MS, answer_sudo);
        break;
    case VAULT_REFUSED:
        error_wrap(&err, "sudo wants a password");
        ending_refuse(&shell->ending, STATE_DENIED, err.text);
        finish(shell);
        break;
    }
}

static void on_prompt(struct shell *shell)
{
    if (!shell->has_password) {
        answer_sudo(shell);
        return;
    }
    judge_password(shell, VAULT_REJECTED);
    ending_refuse(&shell->ending, STATE_DENIED, "sudo rejected the password");
    finish(shell);
}

/* A terminal does not pass the end of input on. Its character for that serves one reader. */
static void type_end_of_input(void *self)
{
    struct shell *shell = self;
    shell_write(shell, "\004", 1);
    if (is_live(shell) && !shell->ending.exited)
        timer_set(shell->timer, END_OF_INPUT_MS, type_end_of_input);
}

static void go_ahead(struct shell *shell)
{
    timer_clear(shell->timer);
    struct buffer text = {0};
    if (remote_filters_input(shell->command))
        stdin_filter_add_opening(&text);
    if (text.size)
        send_bytes(shell, text.data, text.size);
    buffer_truncate(&text, 0);
    variables_add_values(&text, shell->command);
    shell_write(shell, text.data, text.size);
    buffer_free(&text);
    if (!shell->takes_input && shell->command->pty)
        type_end_of_input(shell);
    else if (!shell->takes_input)
        shell_end_input(shell);
}

static void begin(struct shell *shell)
{
    shell->begun = true;
    if (!shell->command->raw)
        go_ahead(shell);
    if (shell->channel && shell->events->begun)
        shell->events->begun(shell->owner);
}

void shell_go(struct shell *shell)
{
    if (shell->pid && !shell->begun && is_live(shell))
        begin(shell);
}

static void on_start_mark(struct shell *shell, long pid)
{
    judge_password(shell, VAULT_ACCEPTED);
    if (shell->held_back)
        return;
    shell->pid = pid;
    if (pid && shell->events->marked)
        shell->events->marked(shell->owner);
    else
        begin(shell);
}

static void act_on(struct shell *shell, enum stream stream, struct mark mark)
{
    shell->in_prompt[stream] = mark.has_tail;
    if (mark.kind == MARK_PASSWORD) {
        buffer_truncate(&shell->last_words, 0);
        buffer_truncate(&shell->held_text, 0);
        if (shell->awaits_sudo)
            on_prompt(shell);
    } else if (mark.kind == MARK_AGAIN) {
        judge_password(shell, VAULT_UNTRIED);
        send_bytes(shell, "\n", 1);
    } else if (mark.kind == MARK_GRANTED) {
        judge_password(shell, VAULT_ACCEPTED);
        shell->awaits_sudo = false;
        pass_on_held(shell);
    } else if (stream == STREAM_OUT && mark.kind == MARK_STARTED) {
        on_start_mark(shell, mark.pid);
    } else if (stream == STREAM_OUT) {
        ending_refuse(&shell->ending, STATE_FAILED,
                      mark.kind == MARK_NO_WORKDIR ? "cannot enter the working directory"
                                                   : "cannot read the file for stdin");
    }
}

/* The streams keep no order between them, so sudo's last mark may come after the start mark. */
static bool awaits_mark(const struct shell *shell, enum stream stream)
{
    return stream == STREAM_OUT ? !shell->begun : shell->awaits_sudo;
}

static void on_data(void *self, enum stream stream, const char *data, size_t size)
{
    struct shell *shell = self;
    if (shell->ended)
        return;
    if (!awaits_mark(shell, stream)) {
        if (!shell->begun)
            login_text_add(&shell->last_words, data, size);
        pass_on(shell, stream, data, size);
        await_mark(shell);
        return;
    }
    struct buffer *early = &shell->early[stream];
    buffer_add(early, data, size);
    for (bool found = true; found && awaits_mark(shell, stream) && is_live(shell);) {
        struct mark mark = mark_find(early, shell->token);
        pass_on_early(shell, stream, mark.before);
        buffer_consume(early, mark.size);
        found = mark.kind != MARK_NONE;
        if (found)
            act_on(shell, stream, mark);
    }
    if (!awaits_mark(shell, stream)) {
        if (!shell->begun)
            login_text_add(&shell->last_words, early->data, early->size);
        pass_on(shell, stream, early->data, early->size);
        buffer_free(early);
    }
    await_mark(shell);
}

static void on_started(void *self)
{
    struct shell *shell = self;
    if (shell->command->raw)
        on_start_mark(shell, 0);
}

static void on_drained(void *self)
{
    struct shell *shell = self;
    if (shell->begun && shell->events->drained)
        shell->events->drained(shell->owner);
}

static void on_exited(void *self, int status, const char *signal)
{
    struct shell *shell = self;
    if (shell->ending.exited || shell->ended)
        return;
    ending_note_exit(&shell->ending, status, signal);
    if (shell->events->exited)
        shell->events->exited(shell->owner);
}

static void open_session(struct shell *shell);

static void on_connected(void *self)
{
    struct shell *shell = self;
    shell->place.link = connection_link(shell->connection);
    if (!shell->held_back)
        open_session(shell);
}

static void on_not_connected(void *self, const struct link_failure *failure)
{
    struct shell *shell = self;
    shell->ending.cause = alloc_format(
        "the node refused a session, and another connection failed: %s", failure->cause);
    shell->ending.was_sent = false;
    shell->ended = true;
    shell->events->ended(shell->owner);
}

static bool may_connect(const struct shell *shell)
{
    return shell->place.dialer && !shell->place.link_is_shared && !shell->connection &&
           !shell->held_back;
}

/* A server may allow only one session on a connection, and count one that is still closing. */
static void connect_anew(struct shell *shell)
{
    static const struct link_events events = {on_connected, on_not_connected};
    timer_clear(shell->timer);
    shell->channel->type->close_channel(shell->channel);
    shell->channel = NULL;
    shell->connection =
        connection_open(shell->place.dialer, shell->place.task->node, &events, shell);
}

static void on_ended(void *self, const struct channel_end *end)
{
    struct shell *shell = self;
    if (shell->ended)
        return;
    if (!end->sent && !end->link_broken && may_connect(shell)) {
        connect_anew(shell);
        return;
    }
    shell->ending.was_sent = end->sent;
    shell->ending.broke_link = end->link_broken;
    shell->ending.cause = alloc_text(end->cause);
    judge_password(shell, shell->ending.exited ? VAULT_REJECTED : VAULT_UNTRIED);
    finish(shell);
}

static void open_session(struct shell *shell)
{
    static const struct channel_events events = {on_started, on_data, on_drained, on_exited,
                                                 on_ended};
    const struct place *place = &shell->place;
    char *text = remote_command(place, shell->command, shell->token);
    struct channel_request request = {.command = text, .pty = shell->command->pty};
    shell->channel = place->link->type->open_channel(place->link, &request, &events, shell);
    free(text);
    renew_start_limit(shell);
    if (shell->command->raw && !shell->takes_input)
        shell_end_input(shell);
}

struct shell *shell_start(const struct place *place, const struct command *command,
                          bool takes_input, const struct shell_events *events, void *owner)
{
    struct shell *shell = alloc_zeroed(1, sizeof *shell);
    *shell = (struct shell){.command = command,
                            .place = *place,
                            .timer = timer_new(place->loop, shell),
                            .takes_input = takes_input,
                            .events = events,
                            .owner = owner,
                            .awaits_sudo = command->sudo,
                            .ending.was_sent = true};
    remote_token(shell->token);
    open_session(shell);
    return shell;
}

static void release(void *self)
{
    struct shell *shell = self;
    for (enum stream stream = 0; stream < STREAM_COUNT; stream++)
        buffer_free(&shell->early[stream]);
    buffer_free(&shell->last_words);
    buffer_free(&shell->held_text);
    ending_clear(&shell->ending);
    free(shell);
}

void shell_close(struct shell *shell)
{
    if (!shell)
        return;
    judge_password(shell, VAULT_UNTRIED);
    if (shell->channel)
        shell->channel->type->close_channel(shell->channel);
    shell->channel = NULL;
    connection_close(shell->connection);
    timer_free_then(shell->timer, release);
}

void shell_announce(struct shell *shell, uint64_t size)
{
    if (!remote_filters_input(shell->command) || shell->frame_left)
        return;
    struct buffer header = {0};
    shell->frame_left = stdin_filter_add_header(&header, size);
    send_bytes(shell, header.data, header.size);
    buffer_free(&header);
}

void shell_write(struct shell *shell, const char *data, size_t size)
{
    while (size) {
        shell_announce(shell, size);
        size_t part = shell->frame_left && shell->frame_left < size ? shell->frame_left : size;
        shell->frame_left -= shell->frame_left ? part : 0;
        send_bytes(shell, data, part);
        data += part;
        size -= part;
    }
}

void shell_end_input(struct shell *shell)
{
    if (remote_filters_input(shell->command))
        send_bytes(shell, STDIN_FILTER_END, strlen(STDIN_FILTER_END));
    if (is_live(shell))
        shell->channel->type->end_input(shell->channel);
}

void shell_pause(struct shell *shell, bool paused)
{
    shell->paused = paused;
    renew_start_limit(shell);
    if (is_live(shell))
        shell->channel->type->pause(shell->channel, paused);
}

static void on_answered(void *self)
{
    struct shell *shell = self;
    shell->answered(shell->asker);
}

void shell_ping(struct shell *shell, void (*answered)(void *owner), void *owner)
{
    shell->answered = answered;
    shell->asker = owner;
    if (is_live(shell))
        shell->channel->type->ping(shell->channel, on_answered);
}

void shell_hold_back(struct shell *shell)
{
    shell->held_back = true;
}

const char *shell_token(const struct shell *shell)
{
    return shell->token;
}

struct link *shell_link(const struct shell *shell)
{
    return shell->place.link;
}

long shell_pid(const struct shell *shell)
{
    return shell->pid;
}

bool shell_has_begun(const struct shell *shell)
{
    return shell->begun;
}

bool shell_has_exited(const struct shell *shell)
{
    return shell->ending.exited;
}

bool shell_has_ended(const struct shell *shell)
{
    return shell->ended;
}

bool shell_broke_link(const struct shell *shell)
{
    return shell->ending.broke_link;
}

/* Why a shell that has exited never reached the command. */
static void explain_no_start(struct shell *shell)
{
    struct error why;
    if (shell->awaits_sudo)
        login_text_explain_sudo(&shell->last_words, &why);
    else
        login_text_explain_exit(&shell->last_words, shell->ending.status, &why);
    ending_refuse(&shell->ending, shell->awaits_sudo ? STATE_DENIED : STATE_FAILED, why.text);
}

void shell_explain_delay(const struct shell *shell, const char *what, struct error *why)
{
    login_text_quote(&shell->last_words, what, why);
}

struct result shell_result(struct shell *shell)
{
    const struct ending *ending = &shell->ending;
    if (ending->exited && !ending->signal && !ending->cause && !shell->begun)
        explain_no_start(shell);
    return ending_result(ending, shell->command);
}
