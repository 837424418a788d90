/* The file of --output, which a reader only ever sees whole. Both calls block. */
#ifndef VERBS_CHECK_TEXTFILE_H
#define VERBS_CHECK_TEXTFILE_H

#include "common/buffer.h"
#include "common/error.h"

bool textfile_probe(const char *path, struct error *err); /* whether it could be written */

/* A file that is there keeps its mode. Anything but a regular file is refused. */
bool textfile_write(const char *path, const struct buffer *text, struct error *err);

#endif
