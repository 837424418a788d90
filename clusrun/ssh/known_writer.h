/* Changes to a known_hosts file that other programs may be reading or writing. They block. */
#ifndef SSH_KNOWN_WRITER_H
#define SSH_KNOWN_WRITER_H

#include "common/error.h"
#include "common/strlist.h"
#include "common/wire.h"

/* Appends "NAME TYPE BASE64", without a newline. Refuses a name that would read as a pattern. */
bool known_line_format(struct buffer *line, const char *name, bool hashed, struct wire key,
                       struct error *err);

/* As open(2), but it waits until no other clusrun is changing the file. Closing unlocks. */
int known_file_lock(const char *path, int flags);

/* Adds the line whole or not at all. `*is_kept` is false for a file such as /dev/null. */
bool known_line_append(const char *path, const char *line, bool *is_kept, struct error *err);

/*
 * Makes the unmarked lines stop covering `names`, and leaves what they say of other names as it is.
 * If that changes the file, it is replaced in one step, and PATH.old is what it was.
 */
bool known_names_remove(const char *path, const struct strlist *names, struct error *err);

#endif
