/* Whole outputs, each kept once however many nodes sent it, in bounded memory. */
#ifndef SINK_ARCHIVE_H
#define SINK_ARCHIVE_H

#include "common/spool.h"

/* Lives as long as its archive. Equal outputs are one text, so compare the pointers. */
struct text {
    uint64_t size;
    bool lacks_newline; /* it is not empty, and its last line has no end */
    bool is_cut;        /* the rest could not be held */

    struct spool_file *file;
    const struct spool *spool;
    uint64_t offset;
};

struct archive;

struct archive *archive_new(struct spool_file *file); /* which must outlive it */
void archive_free(struct archive *archive);

/* Takes the bytes of `output`, a spool of that file, and empties it. Always sets `text`. */
bool archive_keep(struct archive *archive, struct spool *output, const struct text **text,
                  struct error *err);

bool text_copy(const struct text *text, uint64_t from, char *data, size_t size, struct error *err);

/* Passes the bytes from `from` up to `to` to `take`, in pieces. */
bool text_read(const struct text *text, uint64_t from, uint64_t to,
               void (*take)(void *context, const char *data, size_t size), void *context,
               struct error *err);

#endif
