/* One copy of results.jsonl, open for appending. */
#ifndef RECORD_JOURNAL_H
#define RECORD_JOURNAL_H

#include "clusrun/record/folder.h"

struct journal;

/* Both return NULL on failure. The second replaces the file with one that holds `lines`. */
struct journal *journal_create(const struct folder *folder, struct error *err);
struct journal *journal_restart(const struct folder *folder, const struct buffer *lines,
                                struct error *err);
void journal_free(struct journal *journal); /* accepts NULL */

void journal_add(struct journal *journal, const struct buffer *lines);

/* What a full disk refuses is kept for the next call, so only the last line can ever be torn. */
bool journal_write(struct journal *journal, struct error *err);

/* Removes the last `size` bytes that were added, whether they have been written or not. */
void journal_take_back(struct journal *journal, size_t size);

/*
 * Sets disk space aside for `size` more bytes, so that they can be written when the disk has filled
 * up. It fails only for lack of space: a file system that cannot reserve any is no error.
 */
bool journal_reserve(struct journal *journal, size_t size, struct error *err);

bool journal_sync(struct journal *journal, struct error *err);
bool journal_close(struct journal *journal, struct error *err); /* writes first */

#endif
