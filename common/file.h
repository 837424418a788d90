/* Whole files, whole writes, and the places where a user's files live. All of these block. */
#ifndef COMMON_FILE_H
#define COMMON_FILE_H

#include "common/buffer.h"
#include "common/error.h"

#include <sys/types.h>

/* Appends the file to `out`. A file past `limit` bytes is refused. */
bool file_read(const char *path, size_t limit, struct buffer *out, struct error *err);
bool file_read_descriptor(int fd, const char *path, size_t limit, struct buffer *out,
                          struct error *err);

bool file_has_hung_up(int fd); /* it is a terminal whose other end has closed */

/*
 * Writes every byte, waiting if the descriptor is non-blocking. `name` is for the message. A
 * terminal that has hung up gives EPIPE, like any other reader that has left.
 */
bool file_write(int fd, const void *data, size_t size, const char *name, struct error *err);

/* Waits until what was written would outlast a power cut, where the file system can tell. */
bool file_sync(int fd, const char *name, struct error *err);

/* False only when `path` is surely absent, so that opening it reports any other trouble. */
bool file_may_exist(const char *path);

bool file_make_directories(const char *path, mode_t mode, struct error *err); /* as mkdir -p */

const char *file_temporary_directory(void); /* $TMPDIR, else /tmp */

/* A private file with no name in the temporary directory, or -1. */
int file_temporary(struct error *err);
int file_temporary_in(const char *directory, struct error *err);

/* Makes a private directory in `parent`, and returns its path, to free(); or NULL. */
char *file_make_temporary_directory(const char *parent, struct error *err);

/* Appends what differs once a regular file has been changed, even if it was changed back. */
void file_add_stamp(struct buffer *out, const char *path);

/* `$VARIABLE/clusrun`, else `$HOME/FALLBACK/clusrun`, to free(); NULL when there is no home. */
char *file_user_directory(const char *variable, const char *fallback);

#endif
