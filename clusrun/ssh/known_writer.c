#include "clusrun/ssh/known_writer.h"

#include "clusrun/ssh/hashed_name.h"
#include "clusrun/ssh/public_key.h"
#include "common/alloc.h"
#include "common/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MOST_LOCK_TRIES = 10
};

bool known_line_format(struct buffer *line, const char *name, bool hashed, struct wire key,
                       struct error *err)
{
    bool is_plain = *name && !strpbrk(name, ",*?") && !strchr("!|@#", *name);
    for (const char *next = name; is_plain && *next; next++)
        is_plain = (unsigned char)*next > ' ';
    if (!is_plain)
        return error_set(err, "\"%s\" cannot be a name in known_hosts", name);
    struct public_key parsed;
    if (!public_key_parse(key, &parsed) || parsed.is_certificate)
        return error_set(err, "the host key of %s is not of a known type", name);
    if (!hashed)
        buffer_add_text(line, name);
    else if (!hashed_name_write(line, name))
        return error_set(err, "cannot hash the name %s: OpenSSL has no random bytes", name);
    buffer_add_byte(line, ' ');
    public_key_write(line, key);
    return true;
}

int known_file_lock(const char *path, int flags)
{
    for (int tries = 1;; tries++) {
        int fd = open(path, flags | O_CLOEXEC | O_NOCTTY, 0644);
        /* On NFS only the lock keeps appends apart. With no locks, O_APPEND has to do. */
        struct stat status;
        if (fd < 0 || fstat(fd, &status) != 0 || !S_ISREG(status.st_mode) ||
            flock(fd, LOCK_EX) != 0)
            return fd;
        /* Whoever held the lock may have put a new file in its place. */
        struct stat now;
        if ((stat(path, &now) == 0 && now.st_ino == status.st_ino) || tries == MOST_LOCK_TRIES)
            return fd;
        close(fd);
    }
}

static int open_for_append(const char *path, struct error *err)
{
    const char *slash = strrchr(path, '/');
    char *directory = alloc_bytes(path, slash ? (size_t)(slash - path) : 0);
    bool ok = access(path, F_OK) == 0 || file_make_directories(directory, S_IRWXU, err);
    free(directory);
    if (!ok)
        return -1;
    int fd = known_file_lock(path, O_RDWR | O_APPEND | O_CREAT);
    if (fd < 0)
        error_system(err, errno, "cannot write %s", path);
    return fd;
}

bool known_line_append(const char *path, const char *line, bool *is_kept, struct error *err)
{
    int fd = open_for_append(path, err);
    if (fd < 0)
        return false;
    struct stat before = {0};
    *is_kept = fstat(fd, &before) == 0 && S_ISREG(before.st_mode);
    char last = '\n';
    bool is_open_ended =
        before.st_size && pread(fd, &last, 1, before.st_size - 1) == 1 && last != '\n';

    char *text = alloc_format("%s%s\n", is_open_ended ? "\n" : "", line);
    bool ok = file_write(fd, text, strlen(text), path, err);
    free(text);
    if (!ok && *is_kept && ftruncate(fd, before.st_size) != 0)
        error_wrap(err, "part of a line may be left at the end of the file");
    if (close(fd) != 0 && ok)
        return error_system(err, errno, "cannot write %s", path);
    return ok;
}
