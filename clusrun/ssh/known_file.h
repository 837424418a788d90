/* The lines of one known_hosts file, indexed by name and by key. Searches may run side by side. */
#ifndef SSH_KNOWN_FILE_H
#define SSH_KNOWN_FILE_H

#include "clusrun/ssh/public_key.h"
#include "common/error.h"

enum {
    KNOWN_FILE_LIMIT = 256 << 20
};

enum line_marker {
    LINE_PLAIN,
    LINE_AUTHORITY,
    LINE_REVOKED,
    LINE_MARKERS
};

struct known_line {
    const char *path;
    unsigned number;
    enum line_marker marker;
    enum key_family family;
    struct wire key;
};

struct known_file;

/* A file that is missing or closed to us is empty, and a broken line is passed over, as in ssh. */
struct known_file *known_file_read(const char *path, struct error *err);
struct known_file *known_file_parse(const char *path, const void *data, size_t size,
                                    struct error *err);
void known_file_free(struct known_file *file); /* accepts NULL */

const char *known_file_problem(const struct known_file *file); /* what was passed over, or NULL */
const char *known_file_digest(const struct known_file *file);  /* of its text, and stamp if read */

/* Takes in one more line, which it may cut up. No search may run meanwhile. */
void known_file_add_line(struct known_file *file, char *text);

/* A line with this marker and key that covers `name`, or NULL. Quick, even when hashed. */
const struct known_line *known_file_find_key(struct known_file *file, const char *name,
                                             enum line_marker marker, struct wire key);

bool known_file_has_hashed(struct known_file *file, const char *name); /* in an unmarked line */

enum search_depth {
    SEARCH_QUICK, /* passes over hashed names, unless they are few */
    SEARCH_FULL,
};

/* Calls `visit` for each line with this marker that covers `name`. */
void known_file_visit(struct known_file *file, const char *name, enum line_marker marker,
                      enum search_depth depth,
                      void (*visit)(const struct known_line *line, void *context), void *context);

size_t known_file_hashed_count(const struct known_file *file, enum key_family family);

#endif
