#include "clusrun/verbs/job/pbs.h"

#include "clusrun/verbs/job/reader.h"
#include "common/alloc.h"
#include "common/buffer.h"
#include "common/lines.h"
#include "common/text.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define BLANKS " \t"
#define PREFIX "#PBS"
#define LETTERS_WITHOUT_VALUE "fhInVXxz"

struct pbs {
    struct jobfile *file;
    struct pbs_resources resources; /* has the number of the line being read */
    struct buffer directive;        /* its lines so far, while a backslash continues it */
    bool has_directive;
    bool has_command;
    bool has_interpreter_line;
};

#define IGNORE(pbs, ...) jobfile_ignore((pbs)->file, (pbs)->resources.line, __VA_ARGS__)

/*
 * Removes the quotes from one word. In -v "A=1,B='x,y'", a quote that opens before an item's = only
 * holds the list together, as it would for a shell; one that opens after it protects commas too.
 * Such a comma is stored as a newline, which no line can hold, until restore_commas.
 */
static bool read_word(const char **text, struct buffer *word, struct error *err)
{
    const char *at = *text;
    char list_quote = '\0';
    char quote = '\0';
    bool is_in_value = false;
    for (; *at && (quote || list_quote || !strchr(BLANKS, *at)); at++) {
        bool is_mark = *at == '"' || *at == '\'';
        if (*at == list_quote && quote)
            break;
        if (*at == quote) {
            quote = '\0';
        } else if (*at == list_quote) {
            list_quote = '\0';
        } else if (is_mark && !quote && !list_quote) {
            *(is_in_value ? &quote : &list_quote) = *at;
        } else if (is_mark && !quote && is_in_value && at[-1] == '=') {
            quote = *at;
        } else {
            is_in_value = quote || *at == '=' || (is_in_value && *at != ',');
            buffer_add_byte(word, (char)(quote && *at == ',' ? '\n' : *at));
        }
    }
    *text = at;
    return !(quote || list_quote) || error_set(err, "a quote is not closed");
}

/* A # starts a comment only where a word could start: `nodes=2#excl` and `-N a#1` are whole. */
static bool split_words(const char *at, struct strlist *words, struct error *err)
{
    for (at += strspn(at, BLANKS); *at && *at != '#'; at += strspn(at, BLANKS)) {
        struct buffer word = {0};
        bool ok = read_word(&at, &word, err);
        strlist_adopt(words, buffer_take(&word));
        if (!ok)
            return false;
    }
    return true;
}

static char *restore_commas(char *text)
{
    for (char *at = text; (at = strchr(at, '\n'));)
        *at = ',';
    return text;
}

static bool replace(char **place, const char *text)
{
    alloc_replace(place, alloc_text(text));
    return true;
}

static bool read_variables(struct pbs *pbs, char *list, struct error *err)
{
    while (list) {
        char *name = restore_commas(strsep(&list, ","));
        const char *value = text_cut(name, '=');
        if ((*name || value) && !jobfile_set_variable(pbs->file, name, value, err))
            return false;
    }
    return true;
}

static bool read_path(struct pbs *pbs, char letter, const char *value, char **place)
{
    size_t length = strcspn(value, ":/");
    if (value[length] == ':' && value[length + 1]) {
        IGNORE(pbs, "the host in -%c %s; the file is written by the first node", letter, value);
        value += length + 1;
    }
    return replace(place, value);
}

static bool read_queue(struct pbs *pbs, char *value)
{
    char *server = strchr(value, '@');
    if (server) {
        IGNORE(pbs, "the server in -q %s", value);
        *server = '\0';
    }
    return replace(&pbs->file->queue, *value ? value : NULL);
}

static bool read_join(struct jobfile *file, const char *value, struct error *err)
{
    file->error_joins_output = strcasecmp(value, "oe") == 0;
    file->output_joins_error = strcasecmp(value, "eo") == 0;
    return file->error_joins_output || file->output_joins_error || strcasecmp(value, "n") == 0 ||
           error_set(err, "-j %.100s: write oe, eo or n", value);
}

static bool read_shell(struct pbs *pbs, const char *value)
{
    const struct strlist *command = &pbs->file->command;
    if (strpbrk(value, "@,"))
        IGNORE(pbs, "-S %s", value);
    else if (!command->count)
        strlist_add(&pbs->file->command, value);
    else if (strcmp(command->items[0], value) != 0)
        IGNORE(pbs, "-S %s, as %s comes first", value,
               pbs->has_interpreter_line ? "the #! line" : "another");
    return true;
}

static bool read_option(struct pbs *pbs, char letter, char *value, struct error *err)
{
    struct jobfile *file = pbs->file;
    if (letter == 'v')
        return read_variables(pbs, value, err);
    restore_commas(value);
    switch (letter) {
    case 'l':
        return pbs_resources_read(&pbs->resources, value, err);
    case 'q':
        return read_queue(pbs, value);
    case 'N':
        return replace(&file->name, value);
    case 'A':
        return replace(&file->project, value);
    case 'd':
        return replace(&file->workdir, value);
    case 'o':
        return read_path(pbs, letter, value, &file->output);
    case 'e':
        return read_path(pbs, letter, value, &file->error);
    case 'j':
        return read_join(file, value, err);
    case 'S':
        return read_shell(pbs, value);
    case 't':
    case 'J':
        /* Run once with no index, the script would work on the wrong files. */
        return error_set(err,
                         "-%c asks for an array, which is not run as a job; use --sweep with "
                         "--script, and $CLUSRUN_INDEX",
                         letter);
    default:
        IGNORE(pbs, "-%c %s", letter, value);
        return true;
    }
}

static bool read_options(struct pbs *pbs, const struct strlist *words, struct error *err)
{
    for (size_t i = 0; i < words->count; i++) {
        char *word = words->items[i];
        if (word[0] != '-' || !word[1])
            return error_set(err, "'%.100s' is not an option; is there a blank too many before it?",
                             restore_commas(word));
        if (strchr(LETTERS_WITHOUT_VALUE, word[1])) {
            IGNORE(pbs, "%s", restore_commas(word));
            continue;
        }
        char *value = word[2] ? word + 2 : words->items[++i];
        if (!value || !*value)
            return error_set(err, "%s needs a value", word);
        if (!read_option(pbs, word[1], value, err))
            return false;
    }
    return true;
}

static bool read_directive(struct pbs *pbs, char *text, struct error *err)
{
    struct buffer *directive = &pbs->directive;
    pbs->has_directive = true;
    buffer_add_text(directive, text_trim(text));
    if (directive->size && directive->data[directive->size - 1] == '\\') {
        buffer_truncate(directive, directive->size - 1);
        return directive->size || error_set(err, "a backslash continues nothing");
    }
    struct strlist words = {0};
    bool ok = split_words(buffer_text(directive), &words, err) && read_options(pbs, &words, err);
    strlist_free(&words);
    buffer_truncate(directive, 0);
    return ok;
}

/* As in Linux, all that follows the interpreter is one argument. */
static bool read_interpreter(struct pbs *pbs, char *text, struct error *err)
{
    char *argument = text_trim(text);
    const char *program = strsep(&argument, BLANKS);
    pbs->has_interpreter_line = true;
    strlist_add(&pbs->file->command, program);
    if (argument)
        strlist_add(&pbs->file->command, text_trim(argument));
    return *program || error_set(err, "the #! line names no interpreter");
}

/* What follows #PBS, or NULL if the line is no directive, such as `#pbs is slow today`. */
static char *options_in(char *line)
{
    if (strncasecmp(line, PREFIX, strlen(PREFIX)) != 0)
        return NULL;
    char *rest = line + strlen(PREFIX);
    bool is_exact = text_starts_with(line, PREFIX) && strchr(BLANKS, *rest);
    return is_exact || rest[strspn(rest, BLANKS)] == '-' ? rest : NULL;
}

static bool read_line(struct pbs *pbs, char *line, bool is_first, struct error *err)
{
    line += strspn(line, BLANKS);
    char *options = options_in(line);
    if (is_first && text_starts_with(line, "#!"))
        return read_interpreter(pbs, line + 2, err);
    if (options && pbs->has_command)
        IGNORE(pbs, "%s, as it follows the first command", line);
    else if (options)
        return read_directive(pbs, options, err);
    else if (pbs->directive.size)
        return read_directive(pbs, line + (*line == '#'), err);
    pbs->has_command |= *line && *line != '#';
    return true;
}

/*
 * Adds all that follows the opening comments, with LF as the line end. A lone CR is kept, as it may
 * be an argument of tr, unless the file has no LF at all.
 */
static void add_body(struct buffer *script, const char *text, unsigned comment_lines)
{
    char lone_cr = strchr(text, '\n') ? '\r' : '\n';
    for (; comment_lines && *text; comment_lines--) {
        text += strcspn(text, "\r\n");
        text += (text[0] == '\r' && text[1] == '\n') + (text[0] != '\0');
    }
    for (; *text; text++)
        if (*text != '\r' || text[1] != '\n')
            buffer_add_byte(script, (char)(*text == '\r' ? lone_cr : *text));
}

bool pbs_read(struct jobfile *file, const char *data, size_t size, struct error *err)
{
    struct lines *lines = lines_from(file->path, data, size, err);
    struct pbs pbs = {.file = file, .resources = {.file = file}};
    struct buffer script = {0};
    unsigned comment_lines = 0;
    bool is_first = true;
    bool ok = lines != NULL;
    for (char *line; ok && (line = lines_next(lines));) {
        /* This changes only the opening comments, since add_body copies the rest from `data`. */
        text_unpaste(line);
        bool is_blank = !line[strspn(line, BLANKS)];
        /* A directive's next line gets a #, so the shell skips it and line numbers stay right. */
        char *comment = alloc_format("%s%s\n", pbs.directive.size ? "#" : "", line);
        pbs.resources.line = lines_number(lines);
        ok = read_line(&pbs, line, is_first, err) || lines_blame(lines, err);
        is_first &= is_blank;
        comment_lines += !pbs.has_command;
        buffer_add_text(&script, pbs.has_command ? "" : comment);
        free(comment);
    }
    char *text = alloc_bytes(data, size);
    add_body(&script, text, comment_lines);
    free(text);
    file->script = buffer_take(&script);
    buffer_free(&pbs.directive);
    lines_free(lines);
    if (ok && !pbs.has_directive)
        return error_set(err,
                         "%s is not JSDL, and has no " PREFIX " line before its first command; "
                         "--script runs a plain script",
                         file->path);
    return ok && (pbs.has_command || error_set(err, "%s has no command to run", file->path));
}
