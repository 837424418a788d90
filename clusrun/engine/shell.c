#include "clusrun/engine/shell.h"

#include "clusrun/plan/mark.h"
#include "clusrun/plan/remote.h"
#include "common/alloc.h"
#include "common/timer.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_QUOTED_BYTES = 200,
    START_LIMIT_MS = 120000, /* for the start mark; a login that hangs must not hold the run */
    END_OF_INPUT_MS = 1000
};

struct shell {
    const struct command *command;
    struct vault *vault;
    struct channel *channel; /* NULL once closed */
    struct timer *timer;
    char token[REMOTE_TOKEN_SIZE];
    bool takes_input;
    const struct shell_events *events;
    void *owner;

    struct buffer early[STREAM_COUNT]; /* from before the mark, and maybe part of it */
    struct buffer last_words;          /* the latest of that text, to quote in a refusal */
    bool has_password;                 /* borrowed, sent, and not yet judged */
    bool held_back;
    bool begun;
    long pid;

    bool exited;
    int status;
    char *signal;
    bool ended;
    bool was_sent;
    bool broke_link;
    char *cause;
    enum state refused_as; /* when `refusal` says why the command did not start */
    char *refusal;
};

static bool is_live(const struct shell *shell)
{
    return shell->channel && !shell->ended;
}

static void judge_password(struct shell *shell, enum vault_verdict verdict)
{
    if (shell->has_password)
        vault_return(shell->vault, VAULT_SUDO, verdict);
    shell->has_password = false;
}

static void pass_on(struct shell *shell, enum stream stream, const char *data, size_t size)
{
    if (size && shell->channel && shell->events->data)
        shell->events->data(shell->owner, stream, data, size);
}

static void pass_on_early(struct shell *shell, struct buffer *early, size_t size)
{
    buffer_add(&shell->last_words, early->data, size);
    if (shell->last_words.size > MOST_QUOTED_BYTES)
        buffer_consume(&shell->last_words, shell->last_words.size - MOST_QUOTED_BYTES);
    pass_on(shell, STREAM_ERR, early->data, size);
    buffer_consume(early, size);
}

static void finish(struct shell *shell)
{
    if (!is_live(shell))
        return;
    shell->ended = true;
    timer_clear(shell->timer);
    for (enum stream stream = 0; stream < STREAM_COUNT; stream++)
        pass_on_early(shell, &shell->early[stream], shell->early[stream].size);
    if (shell->channel)
        shell->events->ended(shell->owner);
}

static void refuse(struct shell *shell, enum state state, const char *cause)
{
    if (shell->refusal)
        return;
    shell->refused_as = state;
    shell->refusal = alloc_text(cause);
}

static void on_start_limit(void *self)
{
    refuse(self, STATE_FAILED,
           "the login shell did not reach the command in 2 minutes: a start-up file or a forced "
           "command hangs, reads stdin or redirects stdout");
    finish(self);
}

static void answer_sudo(void *self)
{
    struct shell *shell = self;
    const char *password = NULL;
    struct error err = {.text = "the command was stopped before it started"};
    switch (shell->held_back ? VAULT_REFUSED
                             : vault_borrow(shell->vault, VAULT_SUDO, &password, &err)) {
    case VAULT_LENT:
        shell->has_password = true;
        shell_write(shell, password, strlen(password));
        shell_write(shell, "\n", 1);
        timer_set(shell->timer, START_LIMIT_MS, on_start_limit);
        break;
    case VAULT_WAIT:
        timer_set(shell->timer, VAULT_POLL_MS, answer_sudo);
        break;
    case VAULT_REFUSED:
        error_wrap(&err, "sudo wants a password");
        refuse(shell, STATE_DENIED, err.text);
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
    refuse(shell, STATE_DENIED, "sudo rejected the password");
    finish(shell);
}

/* A terminal does not pass the end of input on. Its character for that serves one reader. */
static void type_end_of_input(void *self)
{
    struct shell *shell = self;
    shell_write(shell, "\004", 1);
    if (is_live(shell) && !shell->exited)
        timer_set(shell->timer, END_OF_INPUT_MS, type_end_of_input);
}

static void go_ahead(struct shell *shell)
{
    timer_clear(shell->timer);
    shell_write(shell, "\n", 1);
    if (!shell->takes_input && shell->command->pty)
        type_end_of_input(shell);
    else if (!shell->takes_input)
        shell_end_input(shell);
}

static void begin(struct shell *shell, long pid)
{
    judge_password(shell, VAULT_ACCEPTED);
    if (shell->held_back)
        return;
    shell->begun = true;
    shell->pid = pid;
    if (!shell->command->raw)
        go_ahead(shell);
    if (shell->channel && shell->events->begun)
        shell->events->begun(shell->owner);
}

static void act_on(struct shell *shell, enum stream stream, struct mark mark)
{
    if (mark.kind == MARK_PASSWORD && shell->command->sudo)
        on_prompt(shell);
    if (mark.kind == MARK_PASSWORD || stream != STREAM_OUT)
        return;
    judge_password(shell, VAULT_ACCEPTED);
    if (mark.kind == MARK_STARTED)
        begin(shell, mark.pid);
    else
        refuse(shell, STATE_FAILED,
               mark.kind == MARK_NO_WORKDIR ? "cannot enter the working directory"
                                            : "cannot read the file for stdin");
}

static void on_data(void *self, enum stream stream, const char *data, size_t size)
{
    struct shell *shell = self;
    if (shell->ended)
        return;
    /* Only sudo's prompt comes on stderr. */
    if (shell->begun || (stream == STREAM_ERR && !shell->command->sudo)) {
        pass_on(shell, stream, data, size);
        return;
    }
    struct buffer *early = &shell->early[stream];
    buffer_add(early, data, size);
    for (bool found = true; found && !shell->begun && is_live(shell);) {
        struct mark mark = mark_find(early, shell->token);
        pass_on_early(shell, early, mark.before);
        buffer_consume(early, mark.size);
        found = mark.kind != MARK_NONE;
        if (found)
            act_on(shell, stream, mark);
    }
    for (enum stream held = 0; shell->begun && held < STREAM_COUNT; held++) {
        pass_on(shell, held, shell->early[held].data, shell->early[held].size);
        buffer_free(&shell->early[held]);
    }
}

static void on_started(void *self)
{
    struct shell *shell = self;
    if (shell->command->raw)
        begin(shell, 0);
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
    if (shell->exited || shell->ended)
        return;
    shell->exited = true;
    shell->status = status;
    shell->signal = alloc_text(signal);
    if (shell->events->exited)
        shell->events->exited(shell->owner);
}

static void on_ended(void *self, const struct channel_end *end)
{
    struct shell *shell = self;
    if (shell->ended)
        return;
    shell->was_sent = end->sent;
    shell->broke_link = end->link_broken;
    shell->cause = alloc_text(end->cause);
    judge_password(shell, shell->exited ? VAULT_REJECTED : VAULT_UNTRIED);
    finish(shell);
}

struct shell *shell_start(const struct place *place, const struct command *command,
                          bool takes_input, const struct shell_events *events, void *owner)
{
    static const struct channel_events channel_events = {on_started, on_data, on_drained, on_exited,
                                                         on_ended};
    struct shell *shell = alloc_zeroed(1, sizeof *shell);
    *shell = (struct shell){.command = command,
                            .vault = place->vault,
                            .timer = timer_new(place->loop, shell),
                            .takes_input = takes_input,
                            .events = events,
                            .owner = owner,
                            .was_sent = true};
    remote_token(shell->token);
    char *text = remote_command(place->job, place->task, command, shell->token);
    struct channel_request request = {.command = text, .pty = command->pty};
    shell->channel = place->link->type->open_channel(place->link, &request, &channel_events, shell);
    free(text);
    if (!command->raw)
        timer_set(shell->timer, START_LIMIT_MS, on_start_limit);
    else if (!takes_input)
        shell_end_input(shell);
    return shell;
}

static void release(void *self)
{
    struct shell *shell = self;
    for (enum stream stream = 0; stream < STREAM_COUNT; stream++)
        buffer_free(&shell->early[stream]);
    buffer_free(&shell->last_words);
    free(shell->signal);
    free(shell->cause);
    free(shell->refusal);
    free(shell);
}

void shell_close(struct shell *shell)
{
    if (!shell)
        return;
    judge_password(shell, VAULT_UNTRIED);
    shell->channel->type->close_channel(shell->channel);
    shell->channel = NULL;
    timer_free_then(shell->timer, release);
}

void shell_write(struct shell *shell, const char *data, size_t size)
{
    if (is_live(shell))
        shell->channel->type->write(shell->channel, data, size);
}

void shell_end_input(struct shell *shell)
{
    if (is_live(shell))
        shell->channel->type->end_input(shell->channel);
}

void shell_pause(struct shell *shell, bool paused)
{
    if (is_live(shell))
        shell->channel->type->pause(shell->channel, paused);
}

void shell_hold_back(struct shell *shell)
{
    shell->held_back = true;
}

const char *shell_token(const struct shell *shell)
{
    return shell->token;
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
    return shell->exited;
}

bool shell_has_ended(const struct shell *shell)
{
    return shell->ended;
}

bool shell_broke_link(const struct shell *shell)
{
    return shell->broke_link;
}

/* Why a shell that has exited never reached the command. */
static void explain_no_start(struct shell *shell)
{
    if (!shell->command->sudo) {
        refuse(shell, STATE_FAILED,
               shell->status ? "the login shell ended before it started the command"
                             : "the login shell ended before it started the command; a forced "
                               "command or a shell that is not Unix needs --raw");
        return;
    }
    struct strlist lines = {0};
    struct error why;
    strlist_split(&lines, buffer_text(&shell->last_words), "\r\n");
    error_set(&why, "sudo did not start the command%s%s", lines.count ? ": " : "",
              lines.count ? lines.items[lines.count - 1] : "");
    refuse(shell, STATE_DENIED, why.text);
    strlist_free(&lines);
}

struct result shell_result(struct shell *shell)
{
    struct result result = {.has_exit = shell->exited && !shell->signal,
                            .exit = shell->status,
                            .signal = shell->signal,
                            .error = shell->cause};
    if (result.has_exit && !shell->begun && !shell->cause)
        explain_no_start(shell);

    if (shell->refusal) {
        result.state = shell->refused_as;
        result.error = shell->refusal;
        result.has_exit &= result.state == STATE_FAILED;
    } else if (!shell->was_sent) {
        result.state = shell->broke_link ? STATE_UNREACHABLE : STATE_DENIED;
        result.was_refused = !shell->broke_link;
    } else if (shell->cause || !shell->exited) {
        result.state = STATE_LOST;
        result.error =
            shell->cause ? shell->cause : "the node ended the session with no exit status";
    } else if (shell->signal) {
        result.state = STATE_SIGNALED;
    } else {
        size_t status = (size_t)shell->status;
        bool accepted =
            status < COUNT_OF(shell->command->ok_codes) && shell->command->ok_codes[status];
        result.state = accepted ? STATE_OK : STATE_FAILED;
    }
    return result;
}
