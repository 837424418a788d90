/* Paths as words in the shell text of a copy. */
#ifndef VERBS_PUT_WORDS_H
#define VERBS_PUT_WORDS_H

#include "clusrun/verbs/put/layout.h"

enum {
    WORDS_PIECE_SIZE = 64 * 1024 /* of paths in a piece: far below any limit on arguments */
};

/* Appends a space, and an entry's final path as one word. */
void words_add_final(struct buffer *out, const struct layout *layout, size_t index);

/* Appends a line of `command` and `words`, unless there are none, and frees them. */
void words_add_command(struct buffer *out, const char *command, struct buffer *words);

#endif
