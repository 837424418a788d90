/* Telling UTF-8 from other bytes, in data that arrives in pieces. */
#ifndef COMMON_UTF8_H
#define COMMON_UTF8_H

#include <stddef.h>

enum {
    UTF8_CUT = -1, /* the data ends inside a character */
    UTF8_INVALID = 0,
    UTF8_LONGEST = 4
};

/* The length of the character that non-empty `data` starts with, or one of the first two above. */
int utf8_length(const char *data, size_t size);

size_t utf8_span(const char *data, size_t size); /* the leading bytes that are whole characters */

#endif
