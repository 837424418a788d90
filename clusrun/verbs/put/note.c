#include "clusrun/verbs/put/note.h"

#include "common/alloc.h"
#include "common/text.h"

#include <stdlib.h>

static const struct {
    const char *text;
    const char *answer; /* how the node's line begins, if it is the node that finds this out */
} kinds[SURPRISE_COUNT] = {
    [SURPRISE_OPENED] = {"the copied mode allows more than the old one", NULL},
    [SURPRISE_DIRECTORY] = {"the copied mode changes a directory", NULL},
    [SURPRISE_PLANTED] = {"taken over from another user, in a directory that all may write in",
                          NULL},
    [SURPRISE_RENEWED] = {"a new file, which may lack the old one's owner, ACL or hard links",
                          "renewed "},
    [SURPRISE_REWRITTEN] = {"written in place", "rewritten "},
    [SURPRISE_UNLINKED] = {"a symbolic link is replaced, and what it led to is unchanged",
                           "unlinked "},
    [SURPRISE_UNSET] = {"a mode or time is not set", "unset "},
};

void put_note_add(struct put_note *note, enum surprise kind, const char *example)
{
    if (!note->counts[kind]++)
        note->first[kind] = alloc_text(example);
}

void put_note_hear(struct put_note *note, const char *line)
{
    for (enum surprise kind = 0; kind < SURPRISE_COUNT; kind++) {
        const char *example = kinds[kind].answer ? text_after(line, kinds[kind].answer) : NULL;
        if (example)
            put_note_add(note, kind, example);
    }
}

void put_note_write(const struct put_note *note, struct buffer *out)
{
    for (enum surprise kind = 0; kind < SURPRISE_COUNT; kind++) {
        if (note->counts[kind])
            buffer_format(out, "%s%s: %s", out->size ? "; " : "", kinds[kind].text,
                          note->first[kind]);
        if (note->counts[kind] > 1)
            buffer_format(out, " and %zu more", note->counts[kind] - 1);
    }
}

void put_note_clear(struct put_note *note)
{
    for (enum surprise kind = 0; kind < SURPRISE_COUNT; kind++)
        free(note->first[kind]);
    *note = (struct put_note){0};
}
