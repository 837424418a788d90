/*
 * What a `get` must remember about one node's files until all have come: checksums, and the modes
 * and times that cannot be set yet. They are spooled to disk. Everything blocks.
 */
#ifndef VERBS_GET_NOTES_H
#define VERBS_GET_NOTES_H

#include "clusrun/verbs/get/landing.h"
#include "common/buffer.h"

#include <sys/types.h>

struct notes;

struct notes *notes_new(struct landing *landing); /* which must last */
void notes_free(struct notes *notes);             /* accepts NULL */

/* Takes an `a`, `s` or `f` record of get.h. A file that is here already gets a line in `skips`. */
bool notes_add_record(struct notes *notes, const char *record, struct buffer *skips,
                      struct error *err);
bool notes_add_directory(struct notes *notes, const char *name, mode_t mode, time_t modified,
                         struct error *err);

/*
 * Before the commit: each of the `file_count` staged files must have its checksum. With
 * `is_complete` none may be missing, and skipped ones get their modes and times.
 */
bool notes_verify(struct notes *notes, size_t file_count, bool is_complete, struct error *err);

bool notes_finish_directories(struct notes *notes, struct error *err); /* after the commit */

/* Leaves out the bits that would let a node's file run with our rights. */
bool notes_set_attributes(int fd, mode_t mode, struct timespec modified, const char *name,
                          struct error *err);

#endif
