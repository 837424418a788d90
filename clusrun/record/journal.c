#include "clusrun/record/journal.h"

#include "clusrun/record/names.h"
#include "common/alloc.h"
#include "common/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

struct journal {
    int fd;
    char *path;
    struct buffer unwritten;
    off_t size;     /* of the file */
    off_t reserved; /* where the space that was set aside ends */
};

static struct journal *adopt(const struct folder *folder, int fd)
{
    if (fd < 0)
        return NULL;
    struct journal *journal = alloc_zeroed(1, sizeof *journal);
    journal->fd = fd;
    journal->size = lseek(fd, 0, SEEK_END);
    journal->path = alloc_format("%s/" JOURNAL_FILE, folder_path(folder));
    return journal;
}

struct journal *journal_create(const struct folder *folder, struct error *err)
{
    return adopt(folder, folder_create(folder, JOURNAL_FILE, folder_record_mode(folder), err));
}

struct journal *journal_restart(const struct folder *folder, const struct buffer *lines,
                                struct error *err)
{
    struct stat status;
    if (!folder_publish(folder, JOURNAL_FILE, lines, PUBLISH_REPLACING, err))
        return NULL;
    return adopt(folder, folder_open_file(folder, JOURNAL_FILE, O_WRONLY | O_APPEND, &status, err));
}

void journal_free(struct journal *journal)
{
    if (!journal)
        return;
    if (journal->fd >= 0)
        close(journal->fd);
    buffer_free(&journal->unwritten);
    free(journal->path);
    free(journal);
}

void journal_add(struct journal *journal, const struct buffer *lines)
{
    buffer_add(&journal->unwritten, lines->data, lines->size);
}

bool journal_write(struct journal *journal, struct error *err)
{
    while (journal->unwritten.size) {
        ssize_t written = write(journal->fd, journal->unwritten.data, journal->unwritten.size);
        if (written >= 0) {
            buffer_consume(&journal->unwritten, (size_t)written);
            journal->size += written;
        } else if (errno != EINTR) {
            return error_system(err, errno, "cannot write %s", journal->path);
        }
    }
    return true;
}

void journal_take_back(struct journal *journal, size_t size)
{
    if (size > journal->unwritten.size) {
        off_t start = journal->size - (off_t)(size - journal->unwritten.size);
        if (ftruncate(journal->fd, start) != 0)
            return; /* the line is finished later instead, and the next one supersedes it */
        journal->size = journal->reserved = lseek(journal->fd, start, SEEK_SET);
        size = journal->unwritten.size;
    }
    buffer_truncate(&journal->unwritten, journal->unwritten.size - size);
}

bool journal_reserve(struct journal *journal, size_t size, struct error *err)
{
    off_t needed = (off_t)(journal->unwritten.size + size);
    if (journal->size + needed <= journal->reserved)
        return true;
    /* Twice as much, so that it lasts for a while. */
    if (fallocate(journal->fd, FALLOC_FL_KEEP_SIZE, journal->size, 2 * needed) != 0 &&
        (errno == ENOSPC || errno == EDQUOT))
        return error_system(err, errno, "cannot write %s", journal->path);
    journal->reserved = journal->size + 2 * needed;
    return true;
}

static void release_reserve(const struct journal *journal)
{
    /* If this fails, only some space stays taken until the file is removed. */
    if (journal->reserved > journal->size)
        (void)!ftruncate(journal->fd, journal->size);
}

bool journal_sync(struct journal *journal, struct error *err)
{
    return file_sync(journal->fd, journal->path, err);
}

bool journal_close(struct journal *journal, struct error *err)
{
    bool ok = journal_write(journal, err);
    release_reserve(journal);
    if (close(journal->fd) != 0 && ok)
        ok = error_system(err, errno, "cannot write %s", journal->path);
    journal->fd = -1;
    return ok;
}
