#include "clusrun/verbs/check/textfile.h"

#include "common/alloc.h"
#include "common/file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <uv.h>

/* Beside the file, under a name that no collector of *.prom reads. */
static char *temporary_path(const char *path)
{
    uint64_t bits = 0;
    MUST(uv_random(NULL, NULL, &bits, sizeof bits, 0, NULL));
    const char *slash = strrchr(path, '/');
    return alloc_format("%.*s.clusrun-%016" PRIx64, slash ? (int)(slash + 1 - path) : 0, path,
                        bits);
}

static int open_temporary(const char *path, const char *temporary, struct error *err)
{
    struct stat old;
    bool exists = lstat(path, &old) == 0;
    if (exists && !S_ISREG(old.st_mode)) {
        /* As root, the rename would replace /dev/null or /dev/stdout itself. */
        error_set(err, "cannot write %s: it is %s", path,
                  S_ISLNK(old.st_mode) ? "a symbolic link" : "not a regular file");
        return -1;
    }
    int fd = exists || errno == ENOENT
                 ? open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, exists ? 0600 : 0666)
                 : -1;
    if (fd < 0) {
        error_system(err, errno, "cannot write %s", path);
    } else if (exists) {
        /* The file's reader may need its owner and mode. Not every user or file system can set
         * them. */
        (void)!fchown(fd, (uid_t)-1, old.st_gid);
        (void)!fchown(fd, old.st_uid, (gid_t)-1);
        (void)fchmod(fd, old.st_mode & ACCESSPERMS);
    }
    return fd;
}

bool textfile_probe(const char *path, struct error *err)
{
    char *temporary = temporary_path(path);
    int fd = open_temporary(path, temporary, err);
    if (fd >= 0) {
        (void)close(fd);
        (void)unlink(temporary);
    }
    free(temporary);
    return fd >= 0;
}

bool textfile_write(const char *path, const struct buffer *text, struct error *err)
{
    char *temporary = temporary_path(path);
    int fd = open_temporary(path, temporary, err);
    bool ok =
        fd >= 0 && file_write(fd, text->data, text->size, path, err) && file_sync(fd, path, err);
    if (fd >= 0 && close(fd) != 0 && ok)
        ok = error_system(err, errno, "cannot write %s", path);
    if (ok && rename(temporary, path) != 0)
        ok = error_system(err, errno, "cannot replace %s", path);
    if (!ok && fd >= 0)
        (void)unlink(temporary);
    free(temporary);
    return ok;
}
