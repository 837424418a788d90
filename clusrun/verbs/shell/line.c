#include "clusrun/verbs/shell/line.h"

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

#define BLANKS " \t"
#define OPERATORS ";&|()<>"
#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789"

enum {
    MOST_NESTED = 32 /* quotes and substitutions; a deeper line is taken as unfinished */
};

/* What is known of the simple command being read. */
enum role {
    ROLE_NONE,
    ROLE_ASSIGNS, /* only assignments so far */
    ROLE_MAY_SET, /* a word such as `export`, which alone only lists */
    ROLE_SETS,
    ROLE_NAMES, /* `function`, whose body follows the name */
    ROLE_LEAVES,
    ROLE_ACTS
};

struct reading {
    enum role role;
    int open_blocks;
    int open_parentheses;
    bool awaits_command;
    bool is_fallback; /* after ||, so it runs only if what came before has failed */
    bool ends_in_setting;
};

static bool is_among(const char *word, size_t size, const char *list)
{
    for (; *list; list += strspn(list, " ")) {
        size_t length = strcspn(list, " ");
        if (length == size && memcmp(list, word, size) == 0)
            return true;
        list += length;
    }
    return false;
}

/* The byte that closes what starts at `at`, inside what `closer` closes; or 0. */
static char closer_of(const char *at, char closer)
{
    if (at[0] == '$' && (at[1] == '(' || at[1] == '{'))
        return at[1] == '(' ? ')' : '}';
    if (at[0] == '(' && closer == ')')
        return ')';
    if (at[0] == '`' || at[0] == '"' || (at[0] == '\'' && closer != '"'))
        return at[0];
    return '\0';
}

/* Returns NULL if the line ends inside the word. */
static const char *end_of_word(const char *at)
{
    char closers[MOST_NESTED + 1] = {0};
    size_t depth = 0;
    for (; *at && (depth || !strchr(BLANKS OPERATORS, *at)); at++) {
        char closer = closers[depth];
        if (*at == (closer == '$' ? '\'' : closer)) {
            depth--;
        } else if (*at == '\\' && closer != '\'') {
            if (!*++at)
                return NULL;
        } else if (closer == '\'' || closer == '$' || closer == '`') {
            continue;
        } else if (depth == MOST_NESTED) {
            return NULL;
        } else if (at[0] == '$' && at[1] == '\'' && closer != '"') {
            closers[++depth] = *at++; /* $ stands for a quote in which a backslash counts */
        } else if (closer_of(at, closer)) {
            closers[++depth] = closer_of(at, closer);
            at += *at == '$';
        }
    }
    return depth ? NULL : at;
}

static enum role role_of(const char *word, size_t size)
{
    size_t name = strspn(word, NAME_LETTERS);
    if (name && name < size && (word[name] == '=' || strncmp(word + name, "+=", 2) == 0))
        return ROLE_ASSIGNS;
    if (is_among(word, size, "cd pushd popd"))
        return ROLE_SETS;
    if (is_among(word, size, "export setenv unset umask set alias source . readonly"))
        return ROLE_MAY_SET;
    if (is_among(word, size, "function"))
        return ROLE_NAMES;
    return is_among(word, size, "exit") ? ROLE_LEAVES : ROLE_ACTS;
}

static void take_word(struct reading *reading, const char *word, size_t size)
{
    reading->awaits_command = false;
    if (reading->role == ROLE_MAY_SET)
        reading->role = is_among(word, size, "-p -S") ? ROLE_ACTS : ROLE_SETS;
    if (reading->role == ROLE_NAMES) {
        reading->role = ROLE_NONE;
        return;
    }
    if (reading->role != ROLE_NONE && reading->role != ROLE_ASSIGNS)
        return;
    /* csh's `if (...) command` has no end. */
    bool is_short_if = is_among(word, size, "if") && word[2 + strspn(word + 2, BLANKS)] == '(' &&
                       !strstr(word, "then");
    if (is_among(word, size, "if while until for case select {") && !is_short_if)
        reading->open_blocks++;
    if (is_among(word, size, "fi done esac } end"))
        reading->open_blocks--;
    else if (!is_among(word, size, "if then elif else while until do { ! time"))
        reading->role = role_of(word, size);
}

static void end_command(struct reading *reading)
{
    enum role role = reading->role;
    if (role == ROLE_ASSIGNS || role == ROLE_SETS)
        reading->ends_in_setting = !reading->open_parentheses;
    else if (role != ROLE_NONE && role != ROLE_LEAVES && !reading->is_fallback)
        reading->ends_in_setting = false;
    reading->role = ROLE_NONE;
}

/* Returns what follows it, or NULL for a here-document. */
static const char *take_operator(struct reading *reading, const char *at)
{
    size_t size = at[1] == at[0] && !strchr("()", *at) ? 2 : 1;
    if (strncmp(at, "<<<", 3) == 0)
        return at + 3;
    if (*at == '<' && size == 2 && reading->open_parentheses < 2)
        return NULL;
    if (*at == '<' || *at == '>')
        return at + size + (at[size] == '&' || at[size] == '|');
    if (*at == '&' && at[1] == '>')
        return at + 1;
    end_command(reading);
    if (*at == '(')
        reading->open_parentheses++;
    else if (*at == ')')
        reading->open_parentheses -= reading->open_parentheses > 0; /* else it ends a pattern */
    else if (*at != ';' || !reading->open_blocks)
        reading->is_fallback = *at == '|' && size == 2;
    reading->awaits_command = *at == '|' || (*at == '&' && size == 2);
    return at + size;
}

enum line_kind shell_line_kind(const char *line)
{
    struct reading reading = {0};
    for (const char *at = line; *(at += strspn(at, BLANKS)) && *at != '#';) {
        bool is_operator = strchr(OPERATORS, *at) != NULL;
        const char *end = is_operator ? take_operator(&reading, at) : end_of_word(at);
        if (!end)
            return LINE_UNFINISHED;
        if (!is_operator)
            take_word(&reading, at, (size_t)(end - at));
        at = end;
    }
    end_command(&reading);
    if (reading.open_blocks > 0 || reading.open_parentheses || reading.awaits_command)
        return LINE_UNFINISHED;
    return reading.ends_in_setting ? LINE_IN_VAIN : LINE_WHOLE;
}
