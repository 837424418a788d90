#include "hostlists/command_line.h"

#include "common/alloc.h"
#include "common/quote.h"
#include "common/text.h"
#include "common/trust.h"

#include <stdlib.h>
#include <sys/stat.h>

#define AFTER_CD " || exit; "

/* Adds the first word of a line of shell without its quotes, and returns what follows it. */
static const char *take_word(const char *at, struct buffer *word)
{
    at += strspn(at, " \t\n");
    for (char quote = '\0'; *at && (quote || !strchr(" \t\n;|&<>()", *at)); at++) {
        if (*at == '\\' && at[1] && quote != '\'')
            buffer_add_byte(word, *++at);
        else if (quote ? *at == quote : *at == '"' || *at == '\'')
            quote = (char)(quote ? '\0' : *at);
        else
            buffer_add_byte(word, *at);
    }
    return at;
}

/* Undoes command_line_in_directory: returns the command, and adds the directory if there is one. */
static const char *take_directory(const char *line, struct buffer *directory)
{
    const char *rest = text_starts_with(line, "cd ")
                           ? text_after(take_word(line + strlen("cd "), directory), AFTER_CD)
                           : NULL;
    if (rest && *buffer_text(directory) == '/')
        return rest;
    buffer_free(directory);
    return line;
}

char *command_line_in_directory(const char *command, const char *directory)
{
    struct buffer line = {0};
    bool has_directory = take_directory(command, &line) != command;
    buffer_free(&line);
    char *whole = realpath(directory, NULL);
    if (!has_directory) {
        buffer_add_text(&line, "cd ");
        quote_word(&line, whole ? whole : directory);
        buffer_add_text(&line, AFTER_CD);
    }
    free(whole);
    buffer_add_text(&line, command);
    return buffer_take(&line);
}

char *command_line_name(const char *line)
{
    struct buffer directory = {0};
    char *name = alloc_format("`%.200s`", take_directory(line, &directory));
    buffer_free(&directory);
    return name;
}

static bool check_file(const char *word, const char *directory, struct error *err)
{
    const char *at_home = text_after(word, "~/");
    const char *base = at_home ? text_from_environment("HOME", "") : *word == '/' ? "" : directory;
    char *path = alloc_format("%s%s%s", base, *base ? "/" : "", at_home ? at_home : word);
    struct stat status;
    bool ok = stat(path, &status) != 0 || S_ISDIR(status.st_mode) || trust_check_path(path, err) ||
              error_wrap(err, "%s is not run", word);
    free(path);
    return ok;
}

bool command_line_check(const char *line, struct error *err)
{
    static const char *const prefixes[] = {"*=*",  "-*",      "[0-9]*", "env",  "exec",
                                           "sudo", "timeout", "nice",   "then", "else",
                                           "do",   "if",      "{",      NULL};
    static const char *const interpreters[] = {"sh",   "bash", "dash", "ksh",    "zsh", "python*",
                                               "perl", "ruby", ".",    "source", NULL};
    struct buffer directory = {0};
    bool is_program = true;
    bool is_script = false;
    bool ok = true;
    for (const char *at = take_directory(line, &directory); ok && *at;) {
        if (strchr(" \t\n;|&<>()", *at)) {
            is_program |= strchr("\n;|&(", *at++) != NULL;
            continue;
        }
        struct buffer buffer = {0};
        at = take_word(at, &buffer);
        const char *word = buffer_text(&buffer);
        if (is_script || (is_program && strchr(word, '/')))
            ok = check_file(word, buffer_text(&directory), err);
        if (!text_matches_any(word, prefixes)) {
            is_script = is_program && text_matches_any(basename(word), interpreters);
            is_program = false;
        }
        buffer_free(&buffer);
    }
    buffer_free(&directory);
    return ok;
}
