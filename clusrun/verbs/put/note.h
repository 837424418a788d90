/* What a `put` has done that its user may not expect, gathered for the result's note. */
#ifndef VERBS_PUT_NOTE_H
#define VERBS_PUT_NOTE_H

#include "common/buffer.h"

enum surprise {
    SURPRISE_OPENED,
    SURPRISE_DIRECTORY,
    SURPRISE_PLANTED,
    SURPRISE_RENEWED,
    SURPRISE_REWRITTEN,
    SURPRISE_UNLINKED,
    SURPRISE_UNSET,
    SURPRISE_COUNT
};

/* A plain value: start with `{0}`. It names the first of each kind, and counts the rest. */
struct put_note {
    char *first[SURPRISE_COUNT];
    size_t counts[SURPRISE_COUNT];
};

void put_note_add(struct put_note *note, enum surprise kind, const char *example);
void put_note_hear(struct put_note *note, const char *line);          /* any line from the node */
void put_note_write(const struct put_note *note, struct buffer *out); /* after what `out` has */
void put_note_clear(struct put_note *note);

#endif
