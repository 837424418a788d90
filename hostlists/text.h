/* Small steps that the readers of host lists share. */
#ifndef HOSTLISTS_TEXT_H
#define HOSTLISTS_TEXT_H

#include "common/error.h"
#include "common/strlist.h"

/* These three edit `text` and return it, or a part of it. */
char *text_unpaste(char *text); /* makes blanks of the no-break spaces that web pages leave */
char *text_lower(char *text);
char *text_trim(char *text);

bool text_is_digits(const char *text); /* and not empty */

/* Both ignore case. `words` ends with NULL. */
bool text_ends_with(const char *text, const char *ending);
bool text_is_one_of(const char *text, const char *const *words);

enum text_dialect {
    TEXT_PLAIN,
    TEXT_SHELL, /* a backslash keeps the next character */
    TEXT_SLURM  /* only " quotes, and comments are gone already */
};

/*
 * Adds the words of a line, up to a `#`. Blanks inside quotes, or inside brackets before any `=`,
 * do not end a word, and quotes are dropped. Fails when a quote is left open.
 */
bool text_words(const char *line, enum text_dialect dialect, struct strlist *words,
                struct error *err);

/* Removes the blanks on both sides of each `sign`. */
void text_close_gaps(char *line, char sign);

/* Cuts NAME=VALUE at the first `=` and returns the value, or NULL when there is none. */
char *text_cut_value(char *word);

#endif
