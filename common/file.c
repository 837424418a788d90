#include "common/file.h"

#include "common/alloc.h"
#include "common/text.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    READ_SIZE = 65536
};

bool file_read_descriptor(int fd, const char *path, size_t limit, struct buffer *out,
                          struct error *err)
{
    struct stat status;
    bool too_large = fstat(fd, &status) == 0 && S_ISREG(status.st_mode) &&
                     (unsigned long long)status.st_size > limit;
    for (size_t total = 0; !too_large; too_large = total > limit) {
        ssize_t got = read(fd, buffer_reserve(out, READ_SIZE), READ_SIZE);
        if (got == 0)
            return true;
        if (got < 0 && errno != EINTR)
            return error_system(err, errno, "cannot read %s", path);
        if (got > 0) {
            buffer_commit(out, (size_t)got);
            total += (size_t)got;
        }
    }
    return error_set(err, "%s is larger than the limit of %zu bytes", path, limit);
}

bool file_read(const char *path, size_t limit, struct buffer *out, struct error *err)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (fd < 0)
        return error_system(err, errno, "cannot read %s", path);
    bool ok = file_read_descriptor(fd, path, limit, out, err);
    close(fd);
    return ok;
}

bool file_has_hung_up(int fd)
{
    struct stat status;
    struct pollfd end = {.fd = fd};
    return fstat(fd, &status) == 0 && S_ISCHR(status.st_mode) && poll(&end, 1, 0) == 1 &&
           end.revents & POLLHUP;
}

bool file_write(int fd, const void *data, size_t size, const char *name, struct error *err)
{
    for (const char *next = data; size;) {
        ssize_t written = write(fd, next, size);
        if (written >= 0) {
            next += written;
            size -= (size_t)written;
        } else if (errno == EAGAIN) {
            (void)poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, -1);
        } else if (errno != EINTR) {
            int code = errno;
            return error_system(err, file_has_hung_up(fd) ? EPIPE : code, "cannot write %s", name);
        }
    }
    return true;
}

bool file_sync(int fd, const char *name, struct error *err)
{
    return fdatasync(fd) == 0 || errno == EINVAL ||
           error_system(err, errno, "cannot write %s", name);
}

bool file_make_directories(const char *path, mode_t mode, struct error *err)
{
    bool ok = true;
    for (size_t end = 1, length = strlen(path); ok && end <= length; end++) {
        if (end < length && path[end] != '/')
            continue;
        char *part = alloc_bytes(path, end);
        struct stat status;
        int refusal = mkdir(part, mode) == 0 ? 0 : errno;
        if (refusal && (stat(part, &status) != 0 || !S_ISDIR(status.st_mode)))
            ok = error_system(err, refusal == EEXIST ? ENOTDIR : refusal,
                              "cannot make the directory %s", part);
        free(part);
    }
    return ok;
}

bool file_may_exist(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0 || (errno != ENOENT && errno != ENOTDIR);
}

const char *file_temporary_directory(void)
{
    return text_from_environment("TMPDIR", "/tmp");
}

int file_temporary(struct error *err)
{
    return file_temporary_in(file_temporary_directory(), err);
}

int file_temporary_in(const char *directory, struct error *err)
{
    char *path = alloc_format("%s/clusrun.XXXXXX", directory);
    int fd = mkostemp(path, O_CLOEXEC);
    if (fd < 0)
        error_system(err, errno, "cannot make a temporary file in %s (set TMPDIR to move it)",
                     directory);
    else
        unlink(path);
    free(path);
    return fd;
}

char *file_make_temporary_directory(const char *parent, struct error *err)
{
    char *path = alloc_format("%s/clusrun.XXXXXX", parent);
    if (mkdtemp(path))
        return path;
    error_system(err, errno, "cannot make a directory in %s (set TMPDIR to move it)", parent);
    free(path);
    return NULL;
}

void file_add_stamp(struct buffer *out, const char *path)
{
    struct stat both[2];
    if (lstat(path, &both[0]) != 0 || stat(path, &both[1]) != 0 || !S_ISREG(both[1].st_mode))
        return;
    for (size_t i = 0; i < COUNT_OF(both); i++)
        buffer_format(out, "%llu %lld.%ld;", (unsigned long long)both[i].st_ino,
                      (long long)both[i].st_ctim.tv_sec, both[i].st_ctim.tv_nsec);
}

char *file_user_directory(const char *variable, const char *fallback)
{
    const char *base = getenv(variable);
    if (base && *base == '/')
        return alloc_format("%s/clusrun", base);

    char scratch[4096];
    struct passwd entry;
    struct passwd *user = NULL;
    const char *home = getenv("HOME");
    if (!home || !*home) {
        (void)getpwuid_r(getuid(), &entry, scratch, sizeof scratch, &user);
        home = user ? user->pw_dir : NULL;
    }
    return home ? alloc_format("%s/%s/clusrun", home, fallback) : NULL;
}
