#include "clusrun/verbs/shell/line.h"

#include "common/text.h"

#define BLANKS " \t"
#define OPERATORS ";&|()<>"
#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789"

enum {
    MOST_NESTED = 32 /* quotes and substitutions; a deeper line is taken as unfinished */
};

/* What is known of the simple command being read. */
enum command_role {
    ROLE_NONE,
    ROLE_ASSIGNS, /* only assignments so far */
    ROLE_MAY_SET, /* a word such as `export`, which alone only lists */
    ROLE_SETS,
    ROLE_NAMES, /* the word `function`: a name follows, and then a body */
    ROLE_EXITS,
    ROLE_ACTS
};

struct line_scan {
    enum command_role role;
    int open_blocks;
    int open_parentheses;
    bool awaits_command;
    bool is_fallback; /* after ||, so it runs only if what came before has failed */
    bool ends_in_setting;
};

/* `list` holds words, with a space between two. */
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
            closers[++depth] = *at++; /* $ stands for the end of $'...' */
        } else if (closer_of(at, closer)) {
            closers[++depth] = closer_of(at, closer);
            at += *at == '$';
        }
    }
    return depth ? NULL : at;
}

static enum command_role role_of(const char *word, size_t size)
{
    size_t name = strspn(word, NAME_LETTERS);
    if (name && name < size && (word[name] == '=' || text_starts_with(word + name, "+=")))
        return ROLE_ASSIGNS;
    if (is_among(word, size, "cd pushd popd"))
        return ROLE_SETS;
    if (is_among(word, size, "export setenv unset umask set alias source . readonly"))
        return ROLE_MAY_SET;
    if (is_among(word, size, "function"))
        return ROLE_NAMES;
    return is_among(word, size, "exit") ? ROLE_EXITS : ROLE_ACTS;
}

static void take_word(struct line_scan *scan, const char *word, size_t size)
{
    scan->awaits_command = false;
    if (scan->role == ROLE_MAY_SET)
        scan->role = is_among(word, size, "-p -S") ? ROLE_ACTS : ROLE_SETS;
    if (scan->role == ROLE_NAMES) {
        scan->role = ROLE_NONE;
        return;
    }
    if (scan->role != ROLE_NONE && scan->role != ROLE_ASSIGNS)
        return;
    /* csh's `if (...) command` opens no block. */
    bool is_short_if = is_among(word, size, "if") && word[2 + strspn(word + 2, BLANKS)] == '(' &&
                       !strstr(word, "then");
    if (is_among(word, size, "if while until for case select {") && !is_short_if)
        scan->open_blocks++;
    if (is_among(word, size, "fi done esac } end"))
        scan->open_blocks--;
    else if (!is_among(word, size, "if then elif else while until do { ! time"))
        scan->role = role_of(word, size);
}

static void end_command(struct line_scan *scan)
{
    enum command_role role = scan->role;
    if (role == ROLE_ASSIGNS || role == ROLE_SETS)
        scan->ends_in_setting = !scan->open_parentheses;
    else if (role != ROLE_NONE && role != ROLE_EXITS && !scan->is_fallback)
        scan->ends_in_setting = false;
    scan->role = ROLE_NONE;
}

/* Returns what follows it, or NULL for a here-document. Inside (( )), << is a shift. */
static const char *take_operator(struct line_scan *scan, const char *at)
{
    size_t size = at[1] == at[0] && !strchr("()", *at) ? 2 : 1;
    if (text_starts_with(at, "<<<"))
        return at + 3;
    if (*at == '<' && size == 2 && scan->open_parentheses < 2)
        return NULL;
    if (*at == '<' || *at == '>')
        return at + size + (at[size] == '&' || at[size] == '|');
    if (*at == '&' && at[1] == '>')
        return at + 1;
    end_command(scan);
    if (*at == '(')
        scan->open_parentheses++;
    else if (*at == ')')
        scan->open_parentheses -= scan->open_parentheses > 0; /* else it ends a pattern */
    else if (*at != ';' || !scan->open_blocks)
        scan->is_fallback = *at == '|' && size == 2;
    scan->awaits_command = *at == '|' || (*at == '&' && size == 2);
    return at + size;
}

enum line_kind shell_line_kind(const char *line)
{
    struct line_scan scan = {0};
    for (const char *at = line; *(at += strspn(at, BLANKS)) && *at != '#';) {
        bool is_operator = strchr(OPERATORS, *at) != NULL;
        const char *end = is_operator ? take_operator(&scan, at) : end_of_word(at);
        if (!end)
            return LINE_UNFINISHED;
        if (!is_operator)
            take_word(&scan, at, (size_t)(end - at));
        at = end;
    }
    end_command(&scan);
    if (scan.open_blocks > 0 || scan.open_parentheses || scan.awaits_command)
        return LINE_UNFINISHED;
    return scan.ends_in_setting ? LINE_IN_VAIN : LINE_WHOLE;
}
