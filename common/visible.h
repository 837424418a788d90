/* Text from users and nodes, made safe to show on a terminal. */
#ifndef COMMON_VISIBLE_H
#define COMMON_VISIBLE_H

#include "common/buffer.h"

/* Appends `text` as one line: each control character, C1 too, is spelled like \x1b. */
void visible_text(struct buffer *out, const char *text);

#endif
