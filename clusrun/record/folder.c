#include "clusrun/record/folder.h"

#include "common/alloc.h"
#include "common/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The lock file stays: were it removed, two runs could lock two different files of this name. */
#define LOCK_FILE ".clusrun.lock"
#define UNFINISHED_FILE ".clusrun.tmp"

/* O_NONBLOCK, because opening a FIFO would otherwise wait for ever. */
#define CAREFULLY (O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY)

struct folder {
    int fd;
    int lock;
    char *path;
    struct stat status;
};

/* Takes `path` over. Call it straight after the open(). */
static struct folder *adopt(int fd, char *path, struct error *err)
{
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0) {
        error_system(err, errno, "cannot open the directory %s", path);
        if (fd >= 0)
            close(fd);
        free(path);
        return NULL;
    }
    struct folder *folder = alloc_zeroed(1, sizeof *folder);
    *folder = (struct folder){.fd = fd, .lock = -1, .path = path, .status = status};
    return folder;
}

struct folder *folder_open(const char *path, struct error *err)
{
    char *absolute = realpath(path, NULL);
    if (!absolute) {
        error_system(err, errno, "cannot open the directory %s", path);
        return NULL;
    }
    return adopt(open(absolute, O_RDONLY | O_DIRECTORY | O_CLOEXEC), absolute, err);
}

struct folder *folder_again(const struct folder *folder, struct error *err)
{
    char *path = alloc_text(folder->path);
    return adopt(fcntl(folder->fd, F_DUPFD_CLOEXEC, 0), path, err);
}

struct folder *folder_child(const struct folder *parent, const char *name, struct error *err)
{
    char *path = alloc_format("%s/%s", parent->path, name);
    return adopt(openat(parent->fd, name, O_RDONLY | O_DIRECTORY | CAREFULLY), path, err);
}

struct folder *folder_make_child(const struct folder *parent, const char *name, struct error *err)
{
    mode_t mode = (parent->status.st_mode & ALLPERMS) | S_IRWXU;
    bool made = mkdirat(parent->fd, name, mode) == 0;
    if (!made && errno != EEXIST) {
        error_system(err, errno, "cannot make the directory %s/%s", parent->path, name);
        return NULL;
    }
    struct folder *child = folder_child(parent, name, err);
    /* This undoes the umask. A share with fixed permissions refuses, and needs no change. */
    if (child && made && (child->status.st_mode & ALLPERMS) != mode && fchmod(child->fd, mode) == 0)
        (void)fstat(child->fd, &child->status);
    return child;
}

void folder_free(struct folder *folder)
{
    if (!folder)
        return;
    if (folder->lock >= 0)
        close(folder->lock);
    close(folder->fd);
    free(folder->path);
    free(folder);
}

const char *folder_path(const struct folder *folder)
{
    return folder->path;
}

bool folder_is_private(const struct folder *folder)
{
    return (folder->status.st_uid == geteuid() || folder->status.st_uid == 0) &&
           !(folder->status.st_mode & (S_IWGRP | S_IWOTH));
}

mode_t folder_record_mode(const struct folder *folder)
{
    return S_IRUSR | S_IWUSR | (folder->status.st_mode & (S_IRGRP | S_IROTH));
}

static int open_lock_file(const struct folder *folder, struct error *err)
{
    /* Locking needs write access, so whoever may write in the folder gets it. */
    mode_t mode = (folder->status.st_mode & DEFFILEMODE) | S_IRUSR | S_IWUSR;
    int fd = folder_create(folder, LOCK_FILE, mode, err);
    if (fd >= 0)
        (void)fchmod(fd, mode);
    else if (err->code == EEXIST)
        fd = folder_open_file(folder, LOCK_FILE, O_WRONLY, &(struct stat){0}, err);
    return fd;
}

/* A byte-range lock is the kind that NFS and SMB servers enforce between machines. */
bool folder_lock_byte(struct folder *folder, off_t byte, struct error *err)
{
    if (folder->lock < 0)
        folder->lock = open_lock_file(folder, err);
    if (folder->lock < 0)
        return false;
    struct flock range = {.l_type = F_WRLCK, .l_start = byte, .l_len = 1};
    if (fcntl(folder->lock, F_OFD_SETLK, &range) == 0)
        return true;
    if (errno != EAGAIN && errno != EACCES)
        return error_system(err, errno, "cannot lock %s", folder->path);
    error_set(err, "%s is in use by another run", folder->path);
    err->code = EBUSY;
    return false;
}

off_t folder_locked_byte(const struct folder *folder, off_t first, off_t count)
{
    struct error ignored;
    struct flock holder = {.l_type = F_RDLCK, .l_start = first, .l_len = count};
    int fd = folder->lock >= 0
                 ? folder->lock
                 : folder_open_file(folder, LOCK_FILE, O_RDONLY, &(struct stat){0}, &ignored);
    bool is_held = fd >= 0 && fcntl(fd, F_OFD_GETLK, &holder) == 0 && holder.l_type != F_UNLCK;
    if (fd >= 0 && fd != folder->lock)
        close(fd);
    return is_held ? holder.l_start : -1;
}

bool folder_lock(struct folder *folder, struct error *err)
{
    return folder_lock_byte(folder, 0, err);
}

bool folder_is_busy(const struct folder *folder)
{
    return folder_locked_byte(folder, 0, 1) >= 0;
}

bool folder_was_locked(const struct folder *folder)
{
    return folder_has(folder, LOCK_FILE, NULL);
}

bool folder_list(const struct folder *folder, struct strlist *names, struct error *err)
{
    struct dirent **entries = NULL;
    int count = scandirat(folder->fd, ".", &entries, NULL, NULL);
    if (count < 0)
        return error_system(err, errno, "cannot list %s", folder->path);
    for (int i = 0; i < count; i++) {
        if (strcmp(entries[i]->d_name, ".") != 0 && strcmp(entries[i]->d_name, "..") != 0)
            strlist_add(names, entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
    return true;
}

bool folder_has(const struct folder *folder, const char *name, struct stat *status)
{
    struct stat unwanted;
    return fstatat(folder->fd, name, status ? status : &unwanted, AT_SYMLINK_NOFOLLOW) == 0;
}

const char *file_oddity(const struct stat *status)
{
    if (S_ISREG(status->st_mode))
        return status->st_nlink > 1 ? "a hard link" : NULL;
    if (S_ISLNK(status->st_mode))
        return "a symbolic link";
    return S_ISDIR(status->st_mode) ? "a directory" : "a special file";
}

int folder_create(const struct folder *folder, const char *name, mode_t mode, struct error *err)
{
    int fd = openat(folder->fd, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (fd < 0)
        error_system(err, errno, "cannot create %s/%s", folder->path, name);
    return fd;
}

int folder_open_file(const struct folder *folder, const char *name, int flags, struct stat *status,
                     struct error *err)
{
    int fd = openat(folder->fd, name, flags | CAREFULLY);
    int refusal = errno;
    bool known = fd >= 0 ? fstat(fd, status) == 0 : folder_has(folder, name, status);
    if (known && file_oddity(status))
        error_set(err, "%s/%s is %s, which no run wrote: move it away", folder->path, name,
                  file_oddity(status));
    else if (fd < 0 || !known)
        error_system(err, fd < 0 ? refusal : errno, "cannot open %s/%s", folder->path, name);
    else
        return fd;
    if (fd >= 0)
        close(fd);
    return -1;
}

bool folder_close_file(const struct folder *folder, const char *name, int fd, struct error *err)
{
    return close(fd) == 0 || error_system(err, errno, "cannot write %s/%s", folder->path, name);
}

bool folder_read(const struct folder *folder, const char *name, size_t limit, struct buffer *out,
                 struct stat *status, struct error *err)
{
    int fd = folder_open_file(folder, name, O_RDONLY, status, err);
    if (fd < 0)
        return false;
    char *path = alloc_format("%s/%s", folder->path, name);
    bool ok = file_read_descriptor(fd, path, limit, out, err);
    free(path);
    close(fd);
    return ok;
}

static bool write_unfinished(const struct folder *folder, const char *name,
                             const struct buffer *content, enum publishing how, struct error *err)
{
    (void)unlinkat(folder->fd, UNFINISHED_FILE, 0);
    int fd = folder_create(folder, UNFINISHED_FILE, folder_record_mode(folder), err);
    if (fd < 0)
        return error_system(err, err->code, "cannot write in %s", folder->path);
    bool ok = file_write(fd, content->data, content->size, name, err) &&
              (how == PUBLISH_NEW || file_sync(fd, name, err));
    if (ok)
        return folder_close_file(folder, name, fd, err);
    close(fd);
    return error_system(err, err->code, "cannot write %s/%s", folder->path, name);
}

bool folder_publish(const struct folder *folder, const char *name, const struct buffer *content,
                    enum publishing how, struct error *err)
{
    bool ok = write_unfinished(folder, name, content, how, err);
    if (ok && how == PUBLISH_NEW)
        ok = folder_move(folder, UNFINISHED_FILE, folder, name, err);
    else if (ok && renameat(folder->fd, UNFINISHED_FILE, folder->fd, name) != 0)
        ok = error_system(err, errno, "cannot replace %s/%s", folder->path, name);
    if (!ok)
        (void)unlinkat(folder->fd, UNFINISHED_FILE, 0);
    return ok;
}

bool folder_move(const struct folder *from, const char *name, const struct folder *to,
                 const char *new_name, struct error *err)
{
    if (renameat2(from->fd, name, to->fd, new_name, RENAME_NOREPLACE) == 0)
        return true;
    /* NFS has no such flag. */
    if (errno == EINVAL || errno == ENOSYS) {
        if (folder_has(to, new_name, NULL))
            errno = EEXIST;
        else if (renameat(from->fd, name, to->fd, new_name) == 0)
            return true;
    }
    return error_system(err, errno, "cannot move %s/%s to %s/%s", from->path, name, to->path,
                        new_name);
}

bool folder_remove(const struct folder *folder, const char *name)
{
    return unlinkat(folder->fd, name, 0) == 0 || unlinkat(folder->fd, name, AT_REMOVEDIR) == 0;
}
