/*
 * Text from users and nodes, made safe to show on a terminal. Control characters (C1 too), the
 * characters that reorder text, and bytes that are not UTF-8 are spelled like \x1b or \u202e.
 */
#ifndef COMMON_VISIBLE_H
#define COMMON_VISIBLE_H

#include "common/buffer.h"

#include <stdbool.h>

/* Appends `text` as one line. */
void visible_text(struct buffer *out, const char *text);

enum {
    VISIBLE_LONGEST_SEQUENCE = 64
};

/* Lines that arrive in pieces. A plain value: set `colors`, and leave the rest zero. */
struct visible {
    bool colors; /* lets colour sequences pass, and ends their effect with their line */
    bool tinted;
    size_t held_size;
    char held[VISIBLE_LONGEST_SEQUENCE]; /* a beginning whose meaning the next bytes decide */
};

/* Tabs and newlines pass, and CRLF becomes a newline. After a newline nothing is held back. */
void visible_add(struct visible *visible, struct buffer *out, const char *data, size_t size);

#endif
