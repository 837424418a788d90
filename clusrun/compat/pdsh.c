/* pdsh: one command from the words, or one from each line of stdin. */
#include "clusrun/compat/pdsh_launch.h"
#include "clusrun/compat/tool.h"
#include "common/alloc.h"
#include "common/notice.h"
#include "common/quote.h"
#include "common/text.h"

#include <ctype.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static const struct placeholder placeholders[] = {
    {"%%", "%"}, {"%h", PDSH_HOST}, {"%n", HANDOVER_RANK}, {"%u", PDSH_USER}, {NULL, NULL}};

static bool is_in_name(char byte)
{
    return isalnum((unsigned char)byte) || byte == '_';
}

/* Whether the placeholder `at` would be part of the syntax, as in $A%n, ~%u, A%n=1 or %n>file. */
static bool is_syntax(const char *text, const char *at)
{
    const char *after = at + strlen("%h");
    while (at > text && is_in_name(at[-1]))
        at--;
    while (is_in_name(*after))
        after++;
    return (at > text && strchr("$~", at[-1])) || (*after && strchr("=<>", *after));
}

/* The text with a variable for each placeholder, or NULL if a shell might read that otherwise. */
static char *with_variables(const char *text)
{
    if (strpbrk(text, "\\`#({\n") || strstr(text, "<<"))
        return NULL;
    struct buffer command = {0};
    char quote[2] = "";
    for (const char *at = text; *at; at++) {
        const struct placeholder *found = placeholders;
        while (found->text && !text_starts_with(at, found->text))
            found++;
        if (!found->text || at[1] == '%') {
            if (*quote ? *at == *quote : *at == '"' || *at == '\'')
                *quote = (char)(*quote ? '\0' : *at);
            buffer_add_byte(&command, *at);
        } else if (is_syntax(text, at)) {
            buffer_free(&command);
            return NULL;
        } else {
            buffer_format(&command, "%s%s%s", quote, found->shell, quote);
        }
        at += found->text != NULL;
    }
    return buffer_take(&command);
}

/*
 * pdsh replaces %h and its kin as text, within quotes too. Here the node does, so that the record's
 * one command serves `resume` and `rerun` as well. `eval` is the last resort: the shell then stays
 * as the command's parent, where `pkill -f` finds it.
 */
static char *fill_in_on_node(const char *text)
{
    char *direct = with_variables(text);
    if (direct)
        return direct;
    struct buffer script = {0};
    bool has_lines = strchr(text, '\n');
    buffer_add_text(&script, has_lines ? "exec \"$SHELL\" -c " : "eval ");
    handover_add_word(&script, text, placeholders);
    if (!has_lines)
        return buffer_take(&script);
    struct buffer command = {0}; /* csh cannot quote a newline, so /bin/sh has to do it */
    quote_command(&command, (const char *const[]){"/bin/sh", "-c", script.data}, 3);
    buffer_free(&script);
    return buffer_take(&command);
}

/* `words` are those of -R exec, and `text` is for ssh. */
static struct pdsh_outcome run_command(struct pdsh_launch launch, const char *const *words,
                                       const char *text)
{
    const char *path = launch.call->path_setting;
    char *whole = alloc_format("%s%s", path ? path : "", text);
    launch.has_placeholders = pdsh_has_placeholder(whole);
    char *command = launch.is_local           ? handover_local_command(words, placeholders)
                    : launch.has_placeholders ? fill_in_on_node(whole)
                                              : pdsh_unescape(whole);
    if (launch.is_local) {
        const char *slash = strrchr(words[0], '/');
        launch.program = slash ? slash + 1 : words[0];
    }
    struct pdsh_outcome outcome = pdsh_launch(&launch, (struct handover){.command = command});
    free(command);
    free(whole);
    return outcome;
}

/* Returns the next line without its ending, or NULL. A pipe's line is echoed, as readline does. */
static char *prompt(char **line, size_t *capacity, bool is_typed)
{
    printf("pdsh> ");
    if (fflush(stdout) != 0 || getline(line, capacity, stdin) < 0)
        return NULL;
    size_t length = strlen(*line);
    while (length && strchr("\r\n", (*line)[length - 1]))
        (*line)[--length] = '\0';
    char *text = *line + (text_starts_with(*line, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0);
    if (!is_typed)
        printf("%s\n", text);
    return fflush(stdout) == 0 ? text_trim(text) : NULL;
}

static int run_lines(struct pdsh_launch launch)
{
    bool is_typed = isatty(STDIN_FILENO);
    char *line = NULL;
    size_t capacity = 0;
    int highest = 0;
    for (const char *text; (text = prompt(&line, &capacity, is_typed));) {
        if (strcmp(text, "quit") == 0 || strcmp(text, "exit") == 0)
            break;
        if (!*text)
            continue;
        struct pdsh_outcome outcome = {.status = PDSH_STATUS_ERROR, .is_cut_short = true};
        /* By how pdsh was built, it runs this here or repeats an earlier line on the hosts. */
        if (*text == '!' && !isblank((unsigned char)text[1]))
            notice("a line that begins with ! is not supported; it was not run");
        else
            outcome = run_command(launch, (const char *const[]){"sh", "-c", text, NULL}, text);
        bool is_mild =
            outcome.status == PDSH_STATUS_ERROR || outcome.status == STATUS_SIGNAL_BASE + SIGINT;
        if (outcome.is_cut_short && is_typed && is_mild)
            continue;
        highest = outcome.status > highest ? outcome.status : highest;
        if (outcome.is_cut_short)
            break;
    }
    free(line);
    return ferror(stdin) && !highest ? PDSH_STATUS_ERROR : highest;
}

static int work(struct pdsh_launch launch)
{
    const struct strlist *words = &launch.call->operands;
    if (!words->count && !launch.targets->has_read_stdin)
        return run_lines(launch);
    char *text = strlist_join(words, " ");
    int status = PDSH_STATUS_ERROR;
    if (!words->count)
        notice("a command is needed, since stdin has given the hosts");
    else if (text_is_blank(text))
        notice("the command is empty; is a shell variable not set?");
    else
        status = run_command(launch, (const char *const *)words->items, text).status;
    free(text);
    return status;
}

int pdsh_run(char **words)
{
    return pdsh_main(&(struct pdsh_tool){.name = "pdsh", .work = work}, words);
}
