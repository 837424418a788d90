/*
 * Bytes held back, in any amount. A spool keeps its last SPOOL_BLOCK bytes at most in memory and
 * the rest in a temporary file that it shares with others, so thousands cost one descriptor.
 * One thread at a time uses a file and its spools.
 */
#ifndef COMMON_SPOOL_H
#define COMMON_SPOOL_H

#include "common/error.h"

#include <stddef.h>
#include <stdint.h>

enum {
    SPOOL_BLOCK = 16384
};

struct spool_file;

struct spool_file *spool_file_new(void);       /* made on disk only when first needed */
void spool_file_free(struct spool_file *file); /* accepts NULL; clear its spools first */

/* A plain value: `{0}` is empty. Only `size` and `cut` are for reading. */
struct spool {
    uint64_t size;
    bool cut; /* an addition failed; later ones are dropped too, so that there is no gap */
    uint32_t *blocks;
    size_t block_count;
    size_t block_capacity;
    char *tail;
    size_t tail_capacity;
};

bool spool_add(struct spool_file *file, struct spool *spool, const char *data, size_t size,
               struct error *err);

/* Passes all the bytes to `take`, in pieces, in order. They stay in the spool. */
bool spool_read(struct spool_file *file, const struct spool *spool,
                void (*take)(void *context, const char *data, size_t size), void *context,
                struct error *err);

/* Copies out `size` bytes from `offset` on, all of which must be in the spool. */
bool spool_read_at(struct spool_file *file, const struct spool *spool, uint64_t offset, char *data,
                   size_t size, struct error *err);

void spool_clear(struct spool_file *file, struct spool *spool); /* releases all that it holds */

#endif
