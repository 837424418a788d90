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
};

static struct journal *adopt(const struct folder *folder, int fd)
{
    if (fd < 0)
        return NULL;
    struct journal *journal = alloc_zeroed(1, sizeof *journal);
    journal->fd = fd;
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
        if (written >= 0)
            buffer_consume(&journal->unwritten, (size_t)written);
        else if (errno != EINTR)
            return error_system(err, errno, "cannot write %s", journal->path);
    }
    return true;
}

bool journal_sync(struct journal *journal, struct error *err)
{
    return file_sync(journal->fd, journal->path, err);
}

bool journal_close(struct journal *journal, struct error *err)
{
    bool ok = journal_write(journal, err);
    if (close(journal->fd) != 0 && ok)
        ok = error_system(err, errno, "cannot write %s", journal->path);
    journal->fd = -1;
    return ok;
}
