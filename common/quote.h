/* Text made into one literal word of a shell command. */
#ifndef COMMON_QUOTE_H
#define COMMON_QUOTE_H

#include "common/buffer.h"

/*
 * Appends `text` so that POSIX shells, csh and fish all read it as one unchanged word. The
 * exception is a newline, after which csh runs the rest as a command. Plain words stay unquoted.
 */
void quote_word(struct buffer *out, const char *text);

void quote_argument(struct buffer *out, const char *text); /* a space, and then as quote_word */

/* Appends `name=value; ` for a POSIX shell. */
void quote_assignment(struct buffer *out, const char *name, const char *value);

/* Appends a script that does in /bin/sh what `script` does, and has no newline. */
void quote_one_line(struct buffer *out, const char *script);

/* Appends a command of exactly these words, newlines and all, for any of those shells. */
void quote_command(struct buffer *out, const char *const *words, size_t count);

#endif
