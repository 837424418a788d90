#include "hostlists/command_line.h"

#include "common/alloc.h"
#include "common/quote.h"
#include "common/strlist.h"
#include "common/text.h"
#include "common/trust.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define AFTER_CD " || exit; "
#define SEPARATORS " \t\n;|&<>()`"

/* A program's name may follow these. */
static const char *const keywords[] = {"*=*",   "if", "then", "elif", "else",
                                       "while", "do", "{",    "!",    NULL};

/* Adds the first word of a line of shell without its quotes, and returns what follows it. */
static const char *take_word(const char *at, struct buffer *word)
{
    at += strspn(at, " \t\n");
    for (char quote = '\0'; *at && (quote || !strchr(SEPARATORS, *at)); at++) {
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

static bool is_pipe(const char *line, const char *at)
{
    return *at == '|' && at[1] != '|' && (at == line || !strchr("|>", at[-1]));
}

/* Whether the command whose arguments begin at `at` writes to a pipe. */
static bool feeds_pipe(const char *line, const char *at)
{
    struct buffer words = {0};
    while (*at && (!strchr("\n;|&()`", *at) || (*at == '&' && at[-1] == '>')))
        at = strchr(SEPARATORS, *at) ? at + 1 : take_word(at, &words);
    buffer_free(&words);
    return is_pipe(line, at);
}

void command_line_add_with_pipefail(struct buffer *script, const char *line)
{
    static const char *const greps[] = {"grep", "[efz]grep", NULL};
    buffer_add_text(script, "set -o pipefail; "
                            "_read_all() { \"$@\" && cat >/dev/null; }; "
                            "_may_find_none() { \"$@\" || return $(($? == 1 ? 0 : $?)); }; ");
    bool is_program = true;
    bool reads_pipe = false;
    for (const char *at = line; *at;) {
        if (strchr(SEPARATORS, *at)) {
            is_program |= strchr("\n;|&(`", *at) != NULL;
            reads_pipe = is_pipe(line, at) || (reads_pipe && strchr(" \t\n", *at));
            buffer_add_byte(script, *at++);
            continue;
        }
        struct buffer buffer = {0};
        const char *end = take_word(at, &buffer);
        const char *word = buffer_text(&buffer);
        /* Without arguments it may be a pattern of `case`, as in `login|head)`. */
        bool is_call = is_program && !strchr("|)", end[strspn(end, " \t")]);
        bool is_grep = is_call && text_matches_any(basename(word), greps);
        if (reads_pipe && (is_grep || (is_call && strcmp(basename(word), "head") == 0)))
            buffer_add_text(script, "_read_all ");
        if (is_grep && feeds_pipe(line, end))
            buffer_add_text(script, "_may_find_none ");
        is_program = is_program && text_matches_any(word, keywords);
        reads_pipe = reads_pipe && is_program;
        buffer_add(script, at, (size_t)(end - at));
        buffer_free(&buffer);
        at = end;
    }
}

/* The file that a word names, where it starts with `~`, `$NAME` or `${NAME}` too. To free. */
static char *path_of(const char *word, const char *directory)
{
    size_t length = strcspn(word, "/");
    char *first = alloc_bytes(word, length);
    char *name = first + strspn(first, "${");
    name[strcspn(name, "}")] = '\0';
    const char *value = *word == '$'              ? getenv(name)
                        : strcmp(first, "~") == 0 ? getenv("HOME")
                                                  : NULL;
    free(first);
    const char *start = value ? value : word;
    const char *base = *start == '/' ? "" : directory;
    return alloc_format("%s%s%s%s", base, *base ? "/" : "", start, value ? word + length : "");
}

static bool check_file(const char *word, const char *directory, struct error *err)
{
    char *path = path_of(word, directory);
    struct stat status;
    bool ok = stat(path, &status) != 0 || S_ISDIR(status.st_mode) || trust_check_path(path, err) ||
              error_wrap(err, "%s is not run", word);
    free(path);
    return ok;
}

/* Sites install Slurm and the like under an account of their own, so any owner passes here. */
static bool check_in_path(const char *word, const char *directory, struct error *err)
{
    struct strlist folders = {0};
    strlist_split(&folders, text_from_environment("PATH", ""), ":");
    bool is_found = false;
    bool ok = true;
    for (size_t i = 0; !is_found && i < folders.count; i++) {
        char *folder = path_of(folders.items[i], directory);
        char *path = alloc_format("%s/%s", folder, word);
        struct stat file;
        struct stat parent;
        is_found = stat(path, &file) == 0 && S_ISREG(file.st_mode) && access(path, X_OK) == 0;
        if (is_found && stat(folder, &parent) == 0 && (file.st_mode | parent.st_mode) & S_IWOTH)
            ok = check_file(path, directory, err);
        free(path);
        free(folder);
    }
    strlist_free(&folders);
    return ok;
}

/* What the words so far tell about the next one. */
struct line_place {
    char *directory;
    char redirection;  /* the < or > just before it, or 0 */
    bool is_program;   /* it begins a command */
    bool is_folder;    /* it follows `cd` */
    bool needs_script; /* an interpreter has not had its script yet */
    bool may_be_code;  /* it follows an option such as -c, which takes the place of a script */
};

/* 0 if the word names no file. */
static mode_t mode_of(const char *word, const char *directory)
{
    char *path = path_of(word, directory);
    struct stat status;
    mode_t mode = stat(path, &status) == 0 && !S_ISDIR(status.st_mode) ? status.st_mode : 0;
    free(path);
    return mode;
}

/* Any program may run its arguments, as `flock` does, so each word is looked up as a program. */
static bool check_word(const char *word, const struct line_place *place, struct error *err)
{
    if (place->redirection == '>')
        return true;
    if (place->needs_script && !check_file(word, place->directory, err))
        return false;
    if (place->redirection)
        return true;
    if (!strchr(word, '/') && *word != '$')
        return check_in_path(word, place->directory, err);
    mode_t mode = mode_of(word, place->directory);
    bool may_run = place->is_program || (S_ISREG(mode) && mode & (S_IXUSR | S_IXGRP | S_IXOTH));
    return !may_run || check_file(word, place->directory, err);
}

static void pass_word(const char *word, struct line_place *place)
{
    static const char *const prefixes[] = {"-*", "[0-9]*", "command", "time", NULL};
    static const char *const includes[] = {".", "source", NULL};
    static const char *const interpreters[] = {"sh",     "bash",         "dash", "ksh",  "zsh",
                                               "python", "python[0-9]*", "perl", "ruby", NULL};
    static const char *const code_options[] = {"-*[ceEm]", NULL};
    if (*word != '-' && (place->may_be_code || mode_of(word, place->directory)))
        place->needs_script = false;
    place->may_be_code = text_matches_any(word, code_options);
    place->needs_script |= text_matches_any(basename(word), interpreters) ||
                           (place->is_program && text_matches_any(word, includes));
    if (place->is_folder && *word != '-')
        alloc_replace(&place->directory, path_of(word, place->directory));
    place->is_folder =
        place->is_program ? strcmp(word, "cd") == 0 : place->is_folder && *word == '-';
    place->is_program &= text_matches_any(word, keywords) || text_matches_any(word, prefixes);
}

static bool check_line(const char *at, const char *directory, struct error *err)
{
    struct line_place place = {.directory = alloc_text(directory), .is_program = true};
    bool ok = true;
    while (ok && *at) {
        if (strchr(SEPARATORS, *at)) {
            if (*at == '<' || *at == '>')
                place.redirection = *at;
            else if (strchr("\n;|(`", *at) || (*at == '&' && !place.redirection && at[1] != '>'))
                place = (struct line_place){.directory = place.directory, .is_program = true};
            at++;
            continue;
        }
        struct buffer buffer = {0};
        at = take_word(at, &buffer);
        const char *word = buffer_text(&buffer);
        /* What was in quotes may be a line too, as in "$(./list)" and sh -c 'cd a; ./list'. */
        ok = check_word(word, &place, err) &&
             (!strpbrk(word, SEPARATORS) || check_line(word, place.directory, err));
        bool is_descriptor = text_is_digits(word) && (*at == '<' || *at == '>');
        if (!place.redirection && !is_descriptor)
            pass_word(word, &place);
        place.redirection = '\0';
        buffer_free(&buffer);
    }
    free(place.directory);
    return ok;
}

bool command_line_check(const char *line, struct error *err)
{
    struct buffer directory = {0};
    const char *command = take_directory(line, &directory);
    bool ok = check_line(command, buffer_text(&directory), err);
    buffer_free(&directory);
    return ok;
}
