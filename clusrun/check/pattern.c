#include "clusrun/check/pattern.h"

#include "common/alloc.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_PARTS = 1000, /* once repeats are written out, as regcomp does */
    MOST_DEPTH = 8,
    MOST_ANCHORS = 20 /* for each, regcomp copies all that may follow it */
};

struct size {
    size_t parts;
    size_t anchors;
};

/* What has been read inside one pair of parentheses. */
struct level {
    struct size all;
    struct size last; /* what a repeat would apply to */
};

/* Returns the closing bracket, or the last byte if there is none. */
static const char *skip_brackets(const char *at)
{
    at += at[1] == '^';
    at += at[1] == ']';
    while (at[1] && *++at != ']') {
        const char *end = *at == '[' && at[1] && strchr(":.=", at[1])
                              ? strstr(at + 2, (char[]){at[1], ']', 0})
                              : NULL;
        if (end)
            at = end + 1;
    }
    return at;
}

/* Moves to the repeat's last byte, and returns how many copies it makes. */
static size_t read_repeat(const char **at)
{
    if (**at != '{')
        return **at == '+' ? 2 : 1;
    char *end = NULL;
    size_t least = strtoul(*at + 1, &end, 10);
    size_t most = *end == ',' ? strtoul(end + 1, &end, 10) : 0;
    *at = *end ? end : end - 1;
    most = most > least ? most : least;
    return most < MOST_PARTS ? most + 1 : MOST_PARTS + 1;
}

static void add_part(struct level *level, struct size part, size_t copies)
{
    level->last = part;
    level->all.parts += part.parts * copies;
    level->all.anchors += part.anchors * copies;
}

static bool check_escape(char letter, struct error *err)
{
    if (letter == 'd')
        return error_set(err, "\\d is not known to grep -E; write [0-9]");
    return !isalnum((unsigned char)letter) || strchr("sSwWbB", letter) ||
           error_set(err, "\\%c is not supported", letter);
}

static bool check_text(const char *text, struct error *err)
{
    struct level levels[MOST_DEPTH + 1] = {0};
    struct level *level = levels;
    for (const char *at = text; *at; at++) {
        if (*at == '(' && level == levels + MOST_DEPTH)
            return error_set(err, "parentheses nest past the limit of %d", MOST_DEPTH);
        if (*at == '(') {
            *++level = (struct level){.all.parts = 1};
        } else if (*at == ')' && level > levels) {
            level--;
            add_part(level, level[1].all, 1);
        } else if (strchr("*+?{", *at)) {
            add_part(level, level->last, read_repeat(&at) - 1);
            if (at[1] && strchr("*+?{", at[1]))
                return error_set(err, "one repeat follows another; grep -E has no lazy repeats");
        } else if (*at == '\\' && at[1]) {
            if (!check_escape(*++at, err))
                return false;
            add_part(level, (struct size){1, strchr("bB<>`'", *at) ? 2 : 0}, 1);
        } else {
            add_part(level, (struct size){1, *at == '^' || *at == '$'}, 1);
            at = *at == '[' ? skip_brackets(at) : at;
        }
        if (level->all.parts > MOST_PARTS || level->all.anchors > MOST_ANCHORS)
            return error_set(err,
                             "with its repeats it is past the limit of %d parts and %d anchors",
                             MOST_PARTS, MOST_ANCHORS);
    }
    return *text || error_set(err, "an empty expression matches anything");
}

regex_t *check_pattern_new(const char *text, struct error *err)
{
    if (!check_text(text, err))
        return NULL;
    regex_t *pattern = alloc_zeroed(1, sizeof *pattern);
    int code = regcomp(pattern, text, REG_EXTENDED | REG_NEWLINE | REG_NOSUB);
    if (code == 0)
        return pattern;
    char cause[sizeof err->text / 2];
    (void)regerror(code, pattern, cause, sizeof cause);
    error_set(err, "'%s' is not a regular expression: %s", text, cause);
    free(pattern);
    return NULL;
}

void check_pattern_free(regex_t *pattern)
{
    if (pattern)
        regfree(pattern);
    free(pattern);
}
