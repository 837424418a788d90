#include "clusrun/verbs/check/pattern.h"

#include "common/alloc.h"

#include <ctype.h>
#include <limits.h>
#include <regex.h>
#include <stdlib.h>
#include <string.h>

#define REPEATS "*+?{"
#define INVALID "'%s' is not a regular expression: "

enum {
    MOST_STATES = 3000, /* once repeats are written out */
    MOST_DEPTH = 8,
    MOST_VISITS = 50000000, /* to states, in one search */
    UNBOUNDED = INT_MAX
};

/* Where a state of the automaton leads. Distances are relative, so a run of states can be copied or
 * moved. */
enum nfa_kind {
    KIND_BYTE,   /* to the next, by reading one of `bytes` */
    KIND_ANCHOR, /* to the next, where `anchor` holds */
    KIND_FORK,   /* to the next, and to the one at `distance` */
    KIND_JUMP    /* to the one at `distance` */
};

struct nfa_state {
    enum nfa_kind kind;
    int distance;
    char anchor; /* ^, $, or what follows the backslash */
    unsigned char bytes[(UCHAR_MAX + 1) / CHAR_BIT];
};

/* A match leads from the first state to just past the last. */
struct check_pattern {
    struct nfa_state *states;
    int count;
};

struct pattern_parser {
    const char *text;
    const char *at;
    struct check_pattern *pattern;
    size_t capacity;
    struct error *err;
};

static bool is_one_of(char byte, const char *bytes)
{
    return byte && strchr(bytes, byte);
}

static bool insert(struct pattern_parser *parser, int place, const struct nfa_state *states,
                   int count)
{
    struct check_pattern *pattern = parser->pattern;
    if (pattern->count + count > MOST_STATES)
        return error_set(parser->err, "with its repeats it is past the limit of %d parts",
                         MOST_STATES);
    pattern->states = alloc_grow(pattern->states, &parser->capacity,
                                 (size_t)pattern->count + (size_t)count + 1, sizeof *states);
    struct nfa_state *gap = pattern->states + place;
    memmove(gap + count, gap, (size_t)(pattern->count - place) * sizeof *gap);
    memcpy(gap, states, (size_t)count * sizeof *gap);
    pattern->count += count;
    return true;
}

static bool append(struct pattern_parser *parser, const struct nfa_state *states, int count)
{
    return insert(parser, parser->pattern->count, states, count);
}

static bool append_branch(struct pattern_parser *parser, enum nfa_kind kind, int distance)
{
    return append(parser, &(struct nfa_state){.kind = kind, .distance = distance}, 1);
}

static void allow_byte(struct nfa_state *state, unsigned char byte)
{
    state->bytes[byte / CHAR_BIT] |= (unsigned char)(1U << byte % CHAR_BIT);
}

/* The C library says which bytes a class such as `.`, \w or [^[:digit:]] stands for. */
static bool read_class(struct pattern_parser *parser, size_t size)
{
    char *class = alloc_bytes(parser->at, size);
    regex_t compiled;
    int code = regcomp(&compiled, class, REG_EXTENDED | REG_NEWLINE | REG_NOSUB);
    free(class);
    if (code) {
        char cause[sizeof parser->err->text / 2];
        (void)regerror(code, &compiled, cause, sizeof cause);
        return error_set(parser->err, INVALID "%s", parser->text, cause);
    }
    struct nfa_state state = {.kind = KIND_BYTE};
    for (int byte = 1; byte <= UCHAR_MAX; byte++) {
        const char sample[] = {(char)byte, '\0'};
        if (regexec(&compiled, sample, 0, NULL, 0) == 0)
            allow_byte(&state, (unsigned char)byte);
    }
    regfree(&compiled);
    parser->at += size;
    return append(parser, &state, 1);
}

/* Up to and with the closing bracket, or all of the text if there is none. */
static size_t brackets_size(const char *start)
{
    const char *at = start + (start[1] == '^');
    at += at[1] == ']';
    while (at[1] && *++at != ']') {
        const char closer[] = {at[1], ']', '\0'};
        const char *end = *at == '[' && is_one_of(at[1], ":.=") ? strstr(at + 2, closer) : NULL;
        if (end)
            at = end + 1;
    }
    return (size_t)(at - start) + 1;
}

/* A byte, a class or an anchor. */
static bool read_atom(struct pattern_parser *parser)
{
    bool is_escaped = *parser->at == '\\';
    char byte = parser->at[is_escaped];
    if (!byte)
        return error_set(parser->err, INVALID "it ends in a backslash", parser->text);
    if (is_one_of(byte, is_escaped ? "sSwW" : ".["))
        return read_class(parser, byte == '[' ? brackets_size(parser->at) : 1U + is_escaped);
    struct nfa_state state = {.kind = KIND_BYTE};
    if (is_one_of(byte, is_escaped ? "bB<>`'" : "^$"))
        state = (struct nfa_state){.kind = KIND_ANCHOR, .anchor = byte};
    else if (is_escaped && byte == 'd')
        return error_set(parser->err, "\\d is not known to grep -E; write [0-9]");
    else if (is_escaped && isalnum((unsigned char)byte))
        return error_set(parser->err, "\\%c is not supported", byte);
    else
        allow_byte(&state, (unsigned char)byte);
    parser->at += 1 + is_escaped;
    return append(parser, &state, 1);
}

static int read_number(struct pattern_parser *parser, int otherwise)
{
    if (!isdigit((unsigned char)*parser->at))
        return otherwise;
    char *end = NULL;
    unsigned long number = strtoul(parser->at, &end, 10);
    parser->at = end;
    return number > MOST_STATES ? MOST_STATES + 1 : (int)number;
}

static bool read_bounds(struct pattern_parser *parser, int *least, int *most)
{
    char sign = *parser->at++;
    *least = sign == '+';
    *most = sign == '?' ? 1 : UNBOUNDED;
    if (sign != '{')
        return true;
    bool is_empty = *parser->at == '}';
    *least = *most = read_number(parser, 0);
    if (*parser->at == ',') {
        parser->at++;
        *most = read_number(parser, UNBOUNDED);
    }
    return (!is_empty && *parser->at++ == '}' && *least <= *most) ||
           error_set(parser->err, INVALID "write a repeat as {2} or {2,5}, and a brace as \\{",
                     parser->text);
}

/* Replaces the states from `start` on with as many copies as the repeat asks for. */
static bool read_repeat(struct pattern_parser *parser, int start)
{
    int least = 0;
    int most = 0;
    if (!read_bounds(parser, &least, &most))
        return false;
    if (is_one_of(*parser->at, REPEATS))
        return error_set(parser->err, "one repeat follows another; grep -E has no lazy repeats");
    int size = parser->pattern->count - start;
    if (!size)
        return true;
    struct nfa_state *body = alloc_zeroed((size_t)size, sizeof *body);
    memcpy(body, parser->pattern->states + start, (size_t)size * sizeof *body);
    parser->pattern->count = start;
    bool ok = true;
    for (int i = 0; ok && i < least; i++)
        ok = append(parser, body, size);
    if (most == UNBOUNDED)
        ok = ok && append_branch(parser, KIND_FORK, size + 2) && append(parser, body, size) &&
             append_branch(parser, KIND_JUMP, -size - 1);
    for (int i = least; ok && most != UNBOUNDED && i < most; i++)
        ok = append_branch(parser, KIND_FORK, size + 1) && append(parser, body, size);
    free(body);
    return ok;
}

static bool read_alternatives(struct pattern_parser *parser, int depth);

static bool read_group(struct pattern_parser *parser, int depth)
{
    if (depth > MOST_DEPTH)
        return error_set(parser->err, "parentheses nest past the limit of %d", MOST_DEPTH);
    parser->at++;
    return read_alternatives(parser, depth) &&
           (*parser->at++ == ')' ||
            error_set(parser->err, INVALID "a ( is not closed", parser->text));
}

/* Outside any group, a closing parenthesis stands for itself. */
static bool read_sequence(struct pattern_parser *parser, int depth)
{
    while (*parser->at && !is_one_of(*parser->at, depth ? "|)" : "|")) {
        int start = parser->pattern->count;
        bool is_group = *parser->at == '(';
        if (is_one_of(*parser->at, REPEATS))
            return error_set(parser->err, INVALID "%c has nothing to repeat", parser->text,
                             *parser->at);
        if (!(is_group ? read_group(parser, depth + 1) : read_atom(parser)))
            return false;
        bool may_repeat = is_group || parser->pattern->states[start].kind != KIND_ANCHOR;
        if (may_repeat && is_one_of(*parser->at, REPEATS) && !read_repeat(parser, start))
            return false;
    }
    return true;
}

/* A|B becomes a fork to B, then A, a jump past B, and B. */
static bool read_alternatives(struct pattern_parser *parser, int depth)
{
    struct check_pattern *pattern = parser->pattern;
    int start = pattern->count;
    bool ok = read_sequence(parser, depth);
    while (ok && *parser->at == '|') {
        parser->at++;
        int jump = pattern->count + 1;
        const struct nfa_state fork = {.kind = KIND_FORK, .distance = jump + 1 - start};
        ok = insert(parser, start, &fork, 1) && append_branch(parser, KIND_JUMP, 0) &&
             read_sequence(parser, depth);
        if (ok)
            pattern->states[jump].distance = pattern->count - jump;
    }
    return ok;
}

struct check_pattern *check_pattern_new(const char *text, struct error *err)
{
    struct pattern_parser parser = {.text = text, .at = text, .err = err};
    parser.pattern = alloc_zeroed(1, sizeof *parser.pattern);
    if (*text ? read_alternatives(&parser, 0)
              : error_set(err, "an empty expression matches anything"))
        return parser.pattern;
    check_pattern_free(parser.pattern);
    return NULL;
}

void check_pattern_free(struct check_pattern *pattern)
{
    if (pattern)
        free(pattern->states);
    free(pattern);
}

/* The states that have been reached at one place in the text. */
struct reached {
    int *list;
    int count;
    bool *has; /* by state */
};

static void reach(struct reached *reached, int state)
{
    if (!reached->has[state])
        reached->list[reached->count++] = state;
    reached->has[state] = true;
}

static bool is_in_word(char byte)
{
    return isalnum((unsigned char)byte) || byte == '_';
}

/* A NUL stands for either end of the text. */
static bool anchor_holds(char anchor, char before, char after)
{
    switch (anchor) {
    case '^':
        return !before || before == '\n';
    case '$':
        return !after || after == '\n';
    case '`':
        return !before;
    case '\'':
        return !after;
    case '<':
        return !is_in_word(before) && is_in_word(after);
    case '>':
        return is_in_word(before) && !is_in_word(after);
    default:
        return (is_in_word(before) != is_in_word(after)) == (anchor == 'b');
    }
}

/* Follows `here` as far as it leads, and into `next` over the byte `after`. True at a match. */
static bool advance(const struct check_pattern *pattern, struct reached *here, struct reached *next,
                    char before, char after)
{
    unsigned char byte = (unsigned char)after;
    for (int i = 0; i < here->count; i++) {
        int at = here->list[i];
        if (at == pattern->count)
            return true;
        const struct nfa_state *state = &pattern->states[at];
        if (state->kind == KIND_BYTE && state->bytes[byte / CHAR_BIT] >> byte % CHAR_BIT & 1)
            reach(next, at + 1);
        if (state->kind == KIND_FORK ||
            (state->kind == KIND_ANCHOR && anchor_holds(state->anchor, before, after)))
            reach(here, at + 1);
        if (state->kind == KIND_FORK || state->kind == KIND_JUMP)
            reach(here, at + state->distance);
    }
    return false;
}

enum match check_pattern_search(const struct check_pattern *pattern, const char *text)
{
    struct reached sets[2];
    for (size_t i = 0; i < COUNT_OF(sets); i++)
        sets[i] = (struct reached){.list = alloc_zeroed((size_t)pattern->count + 1, sizeof(int)),
                                   .has = alloc_zeroed((size_t)pattern->count + 1, sizeof(bool))};
    enum match match = MATCH_NONE;
    size_t size = strlen(text);
    int visits = 0;
    char before = '\0';
    for (size_t i = 0; i <= size && match == MATCH_NONE; before = text[i++]) {
        struct reached *here = &sets[i % 2];
        reach(here, 0); /* a match may start anywhere */
        if (advance(pattern, here, &sets[(i + 1) % 2], before, text[i]))
            match = MATCH_FOUND;
        else if ((visits += here->count) > MOST_VISITS)
            match = MATCH_TOO_COSTLY;
        while (here->count)
            here->has[here->list[--here->count]] = false;
    }
    for (size_t i = 0; i < COUNT_OF(sets); i++) {
        free(sets[i].list);
        free(sets[i].has);
    }
    return match;
}
