/* A text file line by line, as users save it: with CRLF, a byte order mark or no last newline. */
#ifndef COMMON_LINES_H
#define COMMON_LINES_H

#include "common/error.h"

#include <stddef.h>

struct lines;

/* NULL when the file cannot be read, is past `limit` bytes, or holds NUL bytes (as UTF-16 does). */
struct lines *lines_open(const char *path, size_t limit, struct error *err);

/* The same over a copy of `data`. `name` stands for the path in messages. */
struct lines *lines_from(const char *name, const void *data, size_t size, struct error *err);

/* The next line without its ending, or NULL. It may be edited, and lives until lines_free. */
char *lines_next(struct lines *lines);

unsigned lines_number(const struct lines *lines); /* of the line last returned, from 1 */
const char *lines_name(const struct lines *lines);

/* Puts "PATH:LINE: " before the error's text, and returns false. */
bool lines_blame(const struct lines *lines, struct error *err);

void lines_free(struct lines *lines); /* accepts NULL */

#endif
