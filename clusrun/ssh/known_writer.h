/* Changes to a known_hosts file that other programs may be reading or writing. They block. */
#ifndef SSH_KNOWN_WRITER_H
#define SSH_KNOWN_WRITER_H

#include "common/error.h"
#include "common/wire.h"

/* Appends "NAME TYPE BASE64", without a newline. Refuses a name that would read as a pattern. */
bool known_line_format(struct buffer *line, const char *name, bool hashed, struct wire key,
                       struct error *err);

/* Adds the line whole or not at all. `*is_kept` is false for a file such as /dev/null. */
bool known_line_append(const char *path, const char *line, bool *is_kept, struct error *err);

#endif
