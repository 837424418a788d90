/* Text made into one literal word of a shell command. */
#ifndef COMMON_QUOTE_H
#define COMMON_QUOTE_H

#include "common/buffer.h"

/*
 * Appends `text` so that POSIX shells, csh and fish all read it as one unchanged word. The
 * exception is a newline, which csh refuses with a syntax error. Plain words stay unquoted.
 */
void quote_word(struct buffer *out, const char *text);

#endif
