#include "common/spool.h"

#include "common/alloc.h"
#include "common/file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct spool_file {
    int fd;
    uint32_t block_count;
    uint32_t *vacant; /* blocks that were given back */
    size_t vacant_count;
    size_t vacant_capacity;
};

struct spool_file *spool_file_new(void)
{
    struct spool_file *file = alloc_zeroed(1, sizeof *file);
    file->fd = -1;
    return file;
}

void spool_file_free(struct spool_file *file)
{
    if (!file)
        return;
    if (file->fd >= 0)
        close(file->fd);
    free(file->vacant);
    free(file);
}

static size_t tail_size(const struct spool *spool)
{
    return (size_t)(spool->size - (uint64_t)spool->block_count * SPOOL_BLOCK);
}

static bool write_block(int fd, uint32_t block, const char *data, struct error *err)
{
    for (size_t done = 0; done < SPOOL_BLOCK;) {
        ssize_t written =
            pwrite(fd, data + done, SPOOL_BLOCK - done, (off_t)block * SPOOL_BLOCK + (off_t)done);
        if (written >= 0)
            done += (size_t)written;
        else if (errno != EINTR)
            return error_system(err, errno, "cannot hold output in %s (set TMPDIR to move it)",
                                file_temporary_directory());
    }
    return true;
}

static bool spill_tail(struct spool_file *file, struct spool *spool, struct error *err)
{
    if (file->fd < 0)
        file->fd = file_temporary(err);
    uint32_t block = file->vacant_count ? file->vacant[file->vacant_count - 1] : file->block_count;
    if (file->fd < 0 || !write_block(file->fd, block, spool->tail, err))
        return false;
    if (file->vacant_count)
        file->vacant_count--;
    else
        file->block_count++;
    APPEND(spool->blocks, spool->block_count, spool->block_capacity, block);
    return true;
}

bool spool_add(struct spool_file *file, struct spool *spool, const char *data, size_t size,
               struct error *err)
{
    while (size && !spool->cut) {
        if (tail_size(spool) == SPOOL_BLOCK && !spill_tail(file, spool, err)) {
            spool->cut = true;
            return false;
        }
        size_t held = tail_size(spool);
        size_t piece = size < SPOOL_BLOCK - held ? size : SPOOL_BLOCK - held;
        spool->tail = alloc_grow(spool->tail, &spool->tail_capacity, held + piece, 1);
        memcpy(spool->tail + held, data, piece);
        spool->size += piece;
        data += piece;
        size -= piece;
    }
    return true;
}

bool spool_read_at(struct spool_file *file, const struct spool *spool, uint64_t offset, char *data,
                   size_t size, struct error *err)
{
    while (size) {
        size_t block = (size_t)(offset / SPOOL_BLOCK);
        size_t within = (size_t)(offset % SPOOL_BLOCK);
        size_t piece = size < SPOOL_BLOCK - within ? size : SPOOL_BLOCK - within;
        ssize_t got = (ssize_t)piece;
        if (block == spool->block_count)
            memcpy(data, spool->tail + within, piece);
        else
            got = pread(file->fd, data, piece,
                        (off_t)spool->blocks[block] * SPOOL_BLOCK + (off_t)within);
        if (got != (ssize_t)piece)
            return error_system(err, got < 0 ? errno : EIO, "cannot read held output back from %s",
                                file_temporary_directory());
        offset += piece;
        data += piece;
        size -= piece;
    }
    return true;
}

bool spool_read(struct spool_file *file, const struct spool *spool,
                void (*take)(void *context, const char *data, size_t size), void *context,
                struct error *err)
{
    for (size_t i = 0; i < spool->block_count; i++) {
        char block[SPOOL_BLOCK];
        if (!spool_read_at(file, spool, (uint64_t)i * SPOOL_BLOCK, block, SPOOL_BLOCK, err))
            return false;
        take(context, block, SPOOL_BLOCK);
    }
    if (tail_size(spool))
        take(context, spool->tail, tail_size(spool));
    return true;
}

void spool_clear(struct spool_file *file, struct spool *spool)
{
    for (size_t i = spool->block_count; i > 0; i--)
        APPEND(file->vacant, file->vacant_count, file->vacant_capacity, spool->blocks[i - 1]);
    free(spool->blocks);
    free(spool->tail);
    *spool = (struct spool){0};
}
