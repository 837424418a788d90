/* Small operations on strings. */
#ifndef COMMON_TEXT_H
#define COMMON_TEXT_H

#include <stdbool.h>
#include <string.h>

#define TEXT_BLANKS " \t\v\f"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static inline bool text_starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

/* What follows `start`, or NULL when `text` does not begin with it. */
static inline const char *text_after(const char *text, const char *start)
{
    return text_starts_with(text, start) ? text + strlen(start) : NULL;
}

/* These three ignore case. `words` and the shell `patterns` end with NULL. */
bool text_ends_with(const char *text, const char *ending);
bool text_is_one_of(const char *text, const char *const *words);
bool text_matches_any(const char *text, const char *const *patterns);

bool text_is_digits(const char *text); /* and not empty */
bool text_is_blank(const char *text);  /* or empty */

/* These three edit `text` and return it, or a part of it. */
char *text_unpaste(char *text); /* turns the no-break spaces that web pages leave into blanks */
char *text_lower(char *text);
char *text_trim(char *text);

/* Ends `text` at the first `separator` and returns what follows, or NULL when there is none. */
char *text_cut(char *text, char separator);

/* The variable's value, or `fallback` when it is unset or empty. */
const char *text_from_environment(const char *name, const char *fallback);

#endif
