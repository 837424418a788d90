#include "clusrun/verbs/job/delivery.h"

#include "common/alloc.h"
#include "common/file.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    PIECE_SIZE = 64 * 1024
};

static bool check_target(const struct delivery *delivery, struct error *err)
{
    struct stat status;
    if (lstat(delivery->target, &status) != 0)
        return errno == ENOENT || error_system(err, errno, "cannot write %s", delivery->target);
    if (delivery->creation == CREATION_KEEP)
        return error_set(err, "%s is there already, and the job says dontOverwrite",
                         delivery->target);
    return S_ISREG(status.st_mode) ||
           error_set(err, "%s is a %s; name a new path, or a file", delivery->target,
                     S_ISLNK(status.st_mode) ? "symbolic link" : "directory or a special file");
}

bool delivery_check(const struct delivery *delivery, struct error *err)
{
    char *copy = alloc_text(delivery->folder);
    const char *directory = dirname(copy);
    bool ok = faccessat(AT_FDCWD, directory, W_OK | X_OK, AT_EACCESS) == 0 ||
              error_system(err, errno, "cannot write in %s", directory);
    free(copy);
    return ok && check_target(delivery, err);
}

static bool copy_all(int from, int to, const char *name, struct error *err)
{
    char *piece = alloc_zeroed(PIECE_SIZE, 1);
    bool ok = true;
    for (ssize_t got; ok && (got = read(from, piece, PIECE_SIZE)) != 0;)
        ok = got > 0 ? file_write(to, piece, (size_t)got, name, err)
                     : error_system(err, errno, "cannot read what is to be added to %s", name);
    free(piece);
    return ok && file_sync(to, name, err);
}

static bool append(const struct delivery *delivery, struct error *err)
{
    int from = open(delivery->arrival, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
    int to = from < 0
                 ? -1
                 : open(delivery->target, O_WRONLY | O_APPEND | O_NOFOLLOW | O_CLOEXEC | O_NOCTTY);
    bool ok = to >= 0 ? copy_all(from, to, delivery->target, err)
                      : error_system(err, errno, "cannot append to %s", delivery->target);
    if (to >= 0 && close(to) != 0 && ok)
        ok = error_system(err, errno, "cannot append to %s", delivery->target);
    if (from >= 0)
        close(from);
    if (ok)
        (void)unlink(delivery->arrival);
    return ok;
}

bool delivery_make(const struct delivery *delivery, struct error *err)
{
    bool ok = check_target(delivery, err);
    if (ok && delivery->creation == CREATION_APPEND && access(delivery->target, F_OK) == 0)
        ok = append(delivery, err);
    else if (ok && rename(delivery->arrival, delivery->target) != 0)
        ok = error_system(err, errno, "cannot write %s", delivery->target);
    if (ok) {
        (void)rmdir(delivery->folder);
        return true;
    }
    struct error cause = *err;
    error_set(err, "%s; what arrived is in %s", cause.text, delivery->folder);
    err->code = cause.code;
    return false;
}

void delivery_release(struct delivery *delivery)
{
    free(delivery->folder);
    free(delivery->arrival);
    free(delivery->target);
    *delivery = (struct delivery){0};
}
