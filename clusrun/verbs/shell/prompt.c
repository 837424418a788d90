#include "clusrun/verbs/shell/prompt.h"

#include "common/alloc.h"
#include "common/file.h"
#include "common/text.h"

#include <errno.h>
#include <histedit.h>
#include <locale.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <termios.h>
#include <unistd.h>
#include <wchar.h>

enum {
    REMEMBERED_LINES = 1000,
    PASTE_GAP_MS = 200,  /* a long paste arrives in pieces */
    LINE_LIMIT = 1 << 16 /* bytes; more than a command may have */
};

struct shell_prompt {
    int (*wait)(void *owner, int fd);
    void *owner;
    int signal;
    int fault; /* errno */
    bool has_ended;

    /* On a terminal only. */
    EditLine *editor;
    History *history;
    char *history_path; /* or NULL */
    char *label;
    locale_t locale; /* the user's, for this thread and while editing only; or 0 */
};

static bool read_byte(struct shell_prompt *prompt, char *byte)
{
    while (!prompt->has_ended) {
        prompt->signal = prompt->wait(prompt->owner, STDIN_FILENO);
        if (prompt->signal)
            return false;
        ssize_t got = read(STDIN_FILENO, byte, 1);
        if (got == 1)
            return true;
        prompt->has_ended = got == 0 || (errno != EINTR && errno != EAGAIN);
        prompt->fault = got < 0 && prompt->has_ended ? errno : 0;
    }
    return false;
}

static struct shell_prompt *prompt_of(EditLine *editor)
{
    void *prompt = NULL;
    MUST(el_get(editor, EL_CLIENTDATA, &prompt));
    return prompt;
}

/* libedit's own reader would sleep through the signals, which another thread catches. */
static int read_character(EditLine *editor, wchar_t *character)
{
    mbstate_t state = {0};
    for (char byte = 0; read_byte(prompt_of(editor), &byte);) {
        size_t used = mbrtowc(character, &byte, 1, &state);
        if (used <= 1)
            return 1;
        /* Dropping a byte silently would turn a path into another one. */
        if (used == (size_t)-1) {
            prompt_of(editor)->fault = EILSEQ;
            state = (mbstate_t){0};
        }
    }
    return -1;
}

static char *label_of(EditLine *editor)
{
    return prompt_of(editor)->label;
}

static History *load_history(const char *path)
{
    HistEvent event;
    History *lines = history_init();
    MUST(!lines);
    (void)history(lines, &event, H_SETSIZE, REMEMBERED_LINES);
    (void)history(lines, &event, H_SETUNIQUE, 1);
    if (path)
        (void)history(lines, &event, H_LOAD, path);
    return lines;
}

static void start_editor(struct shell_prompt *prompt)
{
    struct error ignored;
    char *directory = file_user_directory("XDG_STATE_HOME", ".local/state");
    if (directory && file_make_directories(directory, S_IRWXU, &ignored))
        prompt->history_path = alloc_format("%s/shell_history", directory);
    free(directory);

    /* Under the C locale nothing but ASCII could be typed. */
    prompt->locale = newlocale(LC_CTYPE_MASK, "", (locale_t)0);
    locale_t before = uselocale(prompt->locale);
    if (MB_CUR_MAX == 1 && !getenv("LANG") && !getenv("LC_CTYPE") && !getenv("LC_ALL")) {
        (void)uselocale(before);
        if (prompt->locale)
            freelocale(prompt->locale);
        prompt->locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
        (void)uselocale(prompt->locale);
    }
    prompt->history = load_history(prompt->history_path);
    prompt->editor = el_init("clusrun", stdin, stderr, stderr);
    MUST(!prompt->editor);
    (void)el_set(prompt->editor, EL_CLIENTDATA, prompt);
    (void)el_set(prompt->editor, EL_EDITOR, "emacs");
    (void)el_set(prompt->editor, EL_PROMPT, label_of);
    (void)el_set(prompt->editor, EL_HIST, history, prompt->history);
    (void)el_set(prompt->editor, EL_GETCFN, read_character);
    (void)el_set(prompt->editor, EL_BIND, "^R", "em-inc-search-prev", NULL);
    (void)el_set(prompt->editor, EL_BIND, "^W", "ed-delete-prev-word", NULL);
    (void)el_set(prompt->editor, EL_BIND, "\033[3~", "ed-delete-next-char", NULL);
    (void)el_source(prompt->editor, NULL);
    (void)uselocale(before);
}

struct shell_prompt *prompt_new(int (*wait)(void *owner, int fd), void *owner)
{
    struct shell_prompt *prompt = alloc_zeroed(1, sizeof *prompt);
    prompt->wait = wait;
    prompt->owner = owner;
    if (isatty(STDIN_FILENO) && isatty(STDERR_FILENO))
        start_editor(prompt);
    return prompt;
}

void prompt_free(struct shell_prompt *prompt)
{
    if (prompt->editor) {
        el_end(prompt->editor);
        history_end(prompt->history);
    }
    if (prompt->locale)
        freelocale(prompt->locale);
    free(prompt->history_path);
    free(prompt->label);
    free(prompt);
}

bool prompt_is_interactive(const struct shell_prompt *prompt)
{
    return prompt->editor != NULL;
}

int prompt_signal(const struct shell_prompt *prompt)
{
    return prompt->signal;
}

bool prompt_drop_waiting(struct shell_prompt *prompt)
{
    struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
    bool has_dropped = false;
    /* In the terminal's normal mode, poll would not see a line that has no newline yet. */
    (void)el_set(prompt->editor, EL_PREP_TERM, 1);
    while (poll(&input, 1, PASTE_GAP_MS) > 0 && input.revents == POLLIN &&
           tcflush(STDIN_FILENO, TCIFLUSH) == 0)
        has_dropped = true;
    (void)el_set(prompt->editor, EL_PREP_TERM, 0);
    return has_dropped;
}

/* The file is read anew, so that what another shell has added to it stays. */
static void remember(const struct shell_prompt *prompt, const char *line)
{
    HistEvent event;
    (void)history(prompt->history, &event, H_ENTER, line);
    if (!prompt->history_path)
        return;
    History *saved = load_history(prompt->history_path);
    (void)history(saved, &event, H_ENTER, line);
    (void)history(saved, &event, H_SAVE, prompt->history_path);
    history_end(saved);
}

static bool edit_line(struct shell_prompt *prompt, const char *label, struct buffer *line)
{
    alloc_replace(&prompt->label, alloc_text(label));
    locale_t before = uselocale(prompt->locale);
    el_resize(prompt->editor);
    int count = 0;
    const char *typed = el_gets(prompt->editor, &count);
    /* A line that was not ended with Enter must never run. */
    bool is_whole = typed && count > 0 && strchr(typed, '\n') && !prompt->signal;
    if (is_whole)
        buffer_add(line, typed, strcspn(typed, "\n"));
    else
        (void)fputs(prompt->signal ? "^C\n" : "\n", stderr);
    if (line->size && line->data[0] != ' ' && !prompt->fault)
        remember(prompt, line->data);
    (void)uselocale(before);
    return is_whole;
}

/* A CR ends a line too, so CRLF adds a blank one. */
static bool read_line(struct shell_prompt *prompt, struct buffer *line)
{
    char byte = 0;
    while (!prompt->fault && read_byte(prompt, &byte) && byte != '\n' && byte != '\r') {
        buffer_add_byte(line, byte);
        if (!byte || line->size > LINE_LIMIT)
            prompt->fault = byte ? E2BIG : EILSEQ;
    }
    bool has_line = byte == '\n' || byte == '\r' || line->size;
    if (text_starts_with(buffer_text(line), BYTE_ORDER_MARK))
        buffer_consume(line, strlen(BYTE_ORDER_MARK));
    return has_line;
}

enum prompt_answer prompt_read(struct shell_prompt *prompt, const char *label, struct buffer *line,
                               struct error *err)
{
    buffer_free(line);
    prompt->signal = prompt->fault = 0;
    if (prompt->has_ended)
        return PROMPT_END;
    bool has_line = prompt->editor ? edit_line(prompt, label, line) : read_line(prompt, line);
    if (prompt->signal)
        return PROMPT_SIGNAL;
    if (prompt->fault == EILSEQ)
        error_set(err, "the line has bytes that are not text in this locale");
    else if (prompt->fault == E2BIG)
        error_set(err, "the line is longer than %d bytes", LINE_LIMIT);
    else if (prompt->fault)
        error_system(err, prompt->fault, "cannot read standard input");
    return prompt->fault ? PROMPT_FAILED : has_line ? PROMPT_LINE : PROMPT_END;
}
